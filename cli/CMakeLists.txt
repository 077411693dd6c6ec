file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(heddle ${sources})
target_link_libraries(heddle PRIVATE heddle_runtime heddle_viz)
set_target_properties(heddle PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# The programs that it runs load these.
add_dependencies(heddle libheddle cudart12 cudart13)
if(TARGET heddle-view)
    add_dependencies(heddle heddle-view)
endif()
