# What the conformance tests share, and the programs beside them.
add_library(conformance STATIC candidates.c evaluate.c sources.c)
target_link_libraries(conformance PUBLIC heddle_isa)
target_link_libraries(conformance.levels PRIVATE conformance)

add_executable(lanes_benchmark EXCLUDE_FROM_ALL benchmark.c)
target_link_libraries(lanes_benchmark PRIVATE conformance)
