# What the host libraries link. The installed package includes this too.
find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(fpgacm_rdma REQUIRED IMPORTED_TARGET GLOBAL libibumad libibverbs librdmacm)

if(NOT TARGET fpgacm::deflate)
  # Older releases of libdeflate have no pkg-config file.
  find_library(FPGACM_DEFLATE_LIBRARY deflate REQUIRED)
  add_library(fpgacm::deflate UNKNOWN IMPORTED GLOBAL)
  set_target_properties(fpgacm::deflate PROPERTIES IMPORTED_LOCATION ${FPGACM_DEFLATE_LIBRARY})
endif()
