# Heddle builds a workload when it is run, like any program. This library holds their host code
# for the tests, and puts it under the project's warnings.
if(HEDDLE_TESTS)
    pkg_check_modules(ASSIMP REQUIRED IMPORTED_TARGET GLOBAL assimp)
    file(GLOB sources CONFIGURE_DEPENDS */*.c)
    add_library(workload_host STATIC ${sources})
    target_link_libraries(workload_host
        PUBLIC heddle_settings PkgConfig::PNG PkgConfig::XXHASH PkgConfig::ASSIMP)
endif()
