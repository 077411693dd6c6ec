heddle_library(viz heddle_base)
