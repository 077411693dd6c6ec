# Each NAME.c is the libFuzzer program fuzz_NAME. scripts/fuzz builds and runs them.
file(GLOB targets CONFIGURE_DEPENDS *.c)
foreach(source ${targets})
    get_filename_component(name ${source} NAME_WE)
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(fuzz_${name} PRIVATE heddle_all)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
