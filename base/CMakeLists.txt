heddle_library(base PkgConfig::JANSSON PkgConfig::XXHASH PkgConfig::ZSTD supc++)
