# Sets with_host from FPGACM_BUILD_HOST. The answer to AUTO is not cached, so it is enough to install
# what was missing and configure again.
set(with_host OFF)
if(NOT FPGACM_BUILD_HOST OR NOT has_os)
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)
# Only the build needs this one.
find_package(nlohmann_json QUIET)
if(NOT nlohmann_json_FOUND)
  fpgacm_lacks(nlohmann-json nlohmann-json3-dev)
endif()

list(JOIN fpgacm_missing ", " missing)
list(JOIN fpgacm_missing_packages " " packages)
set(need "the development files of: ${missing}. On Debian or Ubuntu:\n  apt install ${packages}\n")
if(NOT missing)
  set(with_host ON)
elseif(SKBUILD)
  message(FATAL_ERROR "fpgacm: the Python module needs ${need}")
elseif(FPGACM_BUILD_HOST STREQUAL AUTO)
  message(WARNING "fpgacm: building only the device library. The host libraries and the program need "
    "${need}-DFPGACM_BUILD_HOST=OFF silences this.")
else()
  message(FATAL_ERROR "fpgacm: the host libraries need ${need}"
    "-DFPGACM_BUILD_HOST=OFF builds only the device library.")
endif()
