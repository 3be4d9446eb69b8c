# Finds what the host libraries link, and lists what it cannot find in fpgacm_missing.
# The installed package includes this too.
set(fpgacm_missing "")

find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND fpgacm_missing pkg-config)
else()
  pkg_check_modules(fpgacm_rdma QUIET IMPORTED_TARGET GLOBAL libibumad libibverbs librdmacm)
  if(NOT fpgacm_rdma_FOUND)
    list(APPEND fpgacm_missing "rdma-core (libibumad, libibverbs, librdmacm)")
  endif()
  pkg_check_modules(fpgacm_isal QUIET IMPORTED_TARGET GLOBAL libisal)
  if(NOT fpgacm_isal_FOUND)
    list(APPEND fpgacm_missing "ISA-L (libisal)")
  endif()
endif()

# A parent project may have its own.
if(NOT TARGET fmt::fmt)
  find_package(fmt QUIET)
endif()
if(NOT TARGET fmt::fmt)
  list(APPEND fpgacm_missing fmt)
endif()

find_package(LibArchive QUIET)
if(NOT TARGET LibArchive::LibArchive)
  list(APPEND fpgacm_missing libarchive)
endif()

find_package(ZLIB QUIET)
if(NOT TARGET ZLIB::ZLIB)
  list(APPEND fpgacm_missing zlib)
endif()
