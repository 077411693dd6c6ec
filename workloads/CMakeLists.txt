# Heddle builds a workload when it is run, like any program. This library holds their host code
# for the tests, and puts it under the project's warnings.
if(HEDDLE_TESTS)
    file(GLOB sources CONFIGURE_DEPENDS */*.c)
    add_library(workload_host STATIC ${sources})
    target_link_libraries(workload_host PUBLIC heddle_settings PkgConfig::PNG PkgConfig::XXHASH)
    if(TARGET PkgConfig::ASSIMP)
        target_link_libraries(workload_host PUBLIC PkgConfig::ASSIMP)
    else()
        target_compile_definitions(workload_host PUBLIC WITHOUT_ASSIMP)
    endif()
endif()
