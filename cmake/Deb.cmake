# The Debian package, which `cpack` makes in the build folder.

# A component of its own, so that the package has Debian's layout whatever prefix the build has.
function(fpgacm_install_for_debian)
  set(CMAKE_INSTALL_BINDIR bin)
  set(CMAKE_INSTALL_LIBDIR lib)
  if(CMAKE_LIBRARY_ARCHITECTURE)
    set(CMAKE_INSTALL_LIBDIR lib/${CMAKE_LIBRARY_ARCHITECTURE})
  endif()
  set(CMAKE_INSTALL_INCLUDEDIR include)
  set(CMAKE_INSTALL_DATAROOTDIR share)
  set(CMAKE_INSTALL_DATADIR share)
  set(CMAKE_INSTALL_MANDIR share/man)
  set(FPGACM_PYTHON_DIR lib/python3/dist-packages)
  fpgacm_install(deb vendor-completions EXCLUDE_FROM_ALL)
  install(FILES cmake/deb/copyright DESTINATION share/doc/fpgacm COMPONENT deb EXCLUDE_FROM_ALL)
endfunction()
fpgacm_install_for_debian()

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} fpgacm deb /)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/deb/Finish.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "fpgacm maintainers" CACHE STRING "The Maintainer of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION
  "Connects a host to an FPGA by GUID and a well-known ServiceID, with no IPoIB.
This package has the fpgacm program, the static libraries and headers for the
host (C++20) and the device (C99), the host's C API as a shared library, and
the RTL and the SystemVerilog models.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/deb/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What dpkg-shlibdeps cannot see: the drivers that libibverbs loads, and what Dependencies.cmake and
# the .pc files look for.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_DEPENDS ibverbs-providers
  libibumad-dev libibverbs-dev librdmacm-dev libfmt-dev libisal-dev libarchive-dev
  zlib1g-dev pkg-config)
if(TARGET fpgacm_python)
  # The module loads only in the Python that it was built for.
  get_target_property(minor fpgacm_python PYTHON_MINOR)
  math(EXPR next_minor "${minor} + 1")
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", python3 (>= 3.${minor}), python3 (<< 3.${next_minor})")
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libgmock-dev, python3-numpy, verilator")

include(CPack)
