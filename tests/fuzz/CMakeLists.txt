# Each NAME.c is the libFuzzer program fuzz_NAME. scripts/fuzz builds and runs them.
file(GLOB targets CONFIGURE_DEPENDS *.c)
foreach(source ${targets})
    get_filename_component(name ${source} NAME_WE)
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(fuzz_${name} PRIVATE heddle_all)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()

# Instrumenting the vector loops takes clang many minutes for each file.
if(CMAKE_BUILD_TYPE STREQUAL "Fuzz")
    set(lanes ${PROJECT_SOURCE_DIR}/isa/lanes)
    set_property(SOURCE ${lanes}/baseline.c ${lanes}/avx2.c ${lanes}/avx512.c
        TARGET_DIRECTORY heddle_isa APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
endif()
