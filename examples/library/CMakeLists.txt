# A project of its own, which uses an installed Heddle. Add -DCMAKE_PREFIX_PATH=PREFIX if CMake does
# not find that.
cmake_minimum_required(VERSION 3.18)
project(TwoGpus LANGUAGES C)

find_package(Heddle 1.0 REQUIRED)
add_executable(two_gpus two_gpus.c)
target_link_libraries(two_gpus PRIVATE Heddle::heddle)
