heddle_library(sim heddle_device PkgConfig::INIH OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
target_compile_options(heddle_sim PRIVATE $<$<CONFIG:Release>:-O3 -fno-tree-slp-vectorize>)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    # GCC would do the schedulers' sums of cycles in vector registers, which is slower.
    set(scalar $<$<C_COMPILER_ID:GNU>:-mno-stv>)
    set_source_files_properties(host/core/avx2.c PROPERTIES
        COMPILE_OPTIONS "${HEDDLE_AVX2};${scalar}")
    set_source_files_properties(host/core/avx512.c PROPERTIES
        COMPILE_OPTIONS "${HEDDLE_AVX512};${scalar}")
endif()

set(models h100 mini h200 a100 rtx2080ti t4 rtx4090 toy h100-fiber mini-fiber)
foreach(model ${models})
    string(MAKE_C_IDENTIFIER model_${model} symbol)
    heddle_embed(heddle_sim ${symbol} ${CMAKE_CURRENT_SOURCE_DIR}/models/${model}.ini)
    string(APPEND model_texts "extern const char ${symbol}[];\n")
    string(APPEND model_rows "\"${model}\", ${symbol}, ")
endforeach()
file(CONFIGURE OUTPUT bundled_models.c
    CONTENT "${model_texts}const char *const bundled_models[] = {${model_rows}0};\n")
target_sources(heddle_sim PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/bundled_models.c)
list(JOIN models ", " models)
set_property(SOURCE model_file.c PROPERTY COMPILE_DEFINITIONS BUNDLED_NAMES="${models}")

# Compiled kernels include these headers, so the library holds their text.
foreach(header base/numbers.h isa/ops.h isa/ops.def isa/lanes/approximate.h isa/lanes/bits.h
        isa/lanes/compare.h isa/lanes/convert.h isa/lanes/floating.h isa/lanes/formats.h
        isa/lanes/integer.h isa/lanes/interpolator.h isa/lanes/lane.h isa/lanes/segments.h
        sim/compile/source/inverses.h sim/compile/source/meanings.h sim/compile/source/region.h)
    string(MAKE_C_IDENTIFIER text_of_${header} symbol)
    heddle_embed(heddle_sim ${symbol} ${PROJECT_SOURCE_DIR}/${header})
    list(APPEND symbols "${symbol}[]")
    string(APPEND rows "\"${header}\", ${symbol}, ")
endforeach()
list(JOIN symbols ", " symbols)
file(CONFIGURE OUTPUT compiled_headers.c
    CONTENT "extern const char ${symbols};\nconst char *const compiled_headers[] = {${rows}0};\n")
target_sources(heddle_sim PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/compiled_headers.c)
list(JOIN HEDDLE_AVX2 " " avx2)
list(JOIN HEDDLE_AVX512 " " avx512)
set_property(SOURCE compile/build.c PROPERTY COMPILE_DEFINITIONS
    HEDDLE_AVX2="${avx2}" HEDDLE_AVX512="${avx512}" HEDDLE_HOST="${CMAKE_SYSTEM_PROCESSOR}")
