heddle_library(runtime heddle_base)
include(frontend/Frontend.cmake)
