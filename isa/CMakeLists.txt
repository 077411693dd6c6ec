heddle_library(isa heddle_base)

# The lane loops are compiled once for each SIMD level, and rely on the vectoriser.
set(vectorise -O2 -ftree-vectorize -fno-math-errno -fno-trapping-math -fno-stack-protector)
set_source_files_properties(lanes/baseline.c PROPERTIES COMPILE_OPTIONS "${vectorise}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx2 ${vectorise} -mavx2 -mfma -mbmi -mbmi2)
    set(avx512 ${avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw -mprefer-vector-width=512)
    set_source_files_properties(lanes/avx2.c PROPERTIES COMPILE_OPTIONS "${avx2}")
    set_source_files_properties(lanes/avx512.c PROPERTIES COMPILE_OPTIONS "${avx512}")
endif()
