heddle_library(base PkgConfig::JANSSON PkgConfig::XXHASH stdc++)
