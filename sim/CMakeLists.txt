heddle_library(sim heddle_isa PkgConfig::INIH OpenMP::OpenMP_C)
target_compile_options(heddle_sim PRIVATE $<$<CONFIG:Release>:-O3>)

foreach(model h100 mini a100 rtx2080ti toy)
    heddle_embed(heddle_sim model_${model} ${CMAKE_CURRENT_SOURCE_DIR}/models/${model}.ini)
endforeach()
