heddle_library(isa heddle_base)
