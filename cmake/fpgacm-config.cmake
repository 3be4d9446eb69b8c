# The components are device, host, replay and c, and each is a target: fpgacm::device and so on. With none
# named, it gives all that can be used here. The other targets are their parts, and may change.

# Where /lib links to /usr/lib, the headers are only beside the real folder.
get_filename_component(fpgacm_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${fpgacm_folder}/device-targets.cmake")
include("${fpgacm_folder}/c-targets.cmake" OPTIONAL)

set(fpgacm_hint "The components are device, host, replay and c.")
if(NOT EXISTS "${fpgacm_folder}/host-targets.cmake")
  set(fpgacm_hint "This installation has only the device library.")
elseif(NOT "${fpgacm_FIND_COMPONENTS}" MATCHES "^(device|c)(;(device|c))*$")
  include("${fpgacm_folder}/Dependencies.cmake")
  if(fpgacm_missing)
    string(REPLACE ";" ", " fpgacm_missing "${fpgacm_missing}")
    set(fpgacm_hint "fpgacm::host and fpgacm::replay need the development files of: ${fpgacm_missing}.")
    if(NOT fpgacm_FIND_QUIETLY)
      message(STATUS "${fpgacm_hint}")
    endif()
  else()
    include("${fpgacm_folder}/host-targets.cmake")
  endif()
endif()

foreach(fpgacm_component IN LISTS fpgacm_FIND_COMPONENTS)
  set(fpgacm_${fpgacm_component}_FOUND FALSE)
  if(TARGET fpgacm::${fpgacm_component})
    set(fpgacm_${fpgacm_component}_FOUND TRUE)
  elseif(fpgacm_FIND_REQUIRED_${fpgacm_component})
    set(fpgacm_FOUND FALSE)
    set(fpgacm_NOT_FOUND_MESSAGE "There is no component '${fpgacm_component}'. ${fpgacm_hint}")
  endif()
endforeach()
