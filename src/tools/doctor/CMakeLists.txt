pkg_check_modules(ibmad REQUIRED IMPORTED_TARGET GLOBAL libibmad)

fpgacm_host_library(doctor LINKS fpgacm::host PkgConfig::ibmad)
