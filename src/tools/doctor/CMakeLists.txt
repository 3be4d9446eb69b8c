pkg_check_modules(ibmad REQUIRED IMPORTED_TARGET GLOBAL libibmad)

fpgacm_host_library(doctor LINKS fpgacm::host PkgConfig::ibmad ${CMAKE_DL_LIBS})
target_compile_definitions(fpgacm_doctor PRIVATE FPGACM_VERSION="${PROJECT_VERSION}")
fpgacm_optimise_less(fpgacm_doctor)
