heddle_library(coro heddle_isa)
