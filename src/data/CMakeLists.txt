pkg_check_modules(deflate REQUIRED IMPORTED_TARGET GLOBAL libdeflate)
pkg_check_modules(verbs REQUIRED IMPORTED_TARGET GLOBAL libibverbs)

fpgacm_host_library(data LINKS fpgacm::ref fpgacm::text PkgConfig::deflate PkgConfig::verbs)
