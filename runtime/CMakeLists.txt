heddle_library(runtime heddle_sim ${CMAKE_DL_LIBS})
include(frontend/Frontend.cmake)
