heddle_library(sim heddle_isa PkgConfig::INIH OpenMP::OpenMP_C)
target_compile_options(heddle_sim PRIVATE $<$<CONFIG:Release>:-O3>)

foreach(model h100 mini a100 rtx2080ti toy h100-fiber mini-fiber)
    string(MAKE_C_IDENTIFIER model_${model} symbol)
    heddle_embed(heddle_sim ${symbol} ${CMAKE_CURRENT_SOURCE_DIR}/models/${model}.ini)
endforeach()
