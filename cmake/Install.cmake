# The libraries, their public headers, and the files by which CMake and pkg-config find them.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fpgacm)
set(libraries device)
set(pkg_configs fpgacm-device)
if(FPGACM_BUILD_HOST)
  list(APPEND libraries mad sa cm ref text transport fabric data soft_device host trace replay)
  list(APPEND pkg_configs fpgacm fpgacm-replay)
  install(TARGETS fpgacm_dpi_shared)
  install(DIRECTORY src/hdl/sv DESTINATION ${CMAKE_INSTALL_DATADIR}/fpgacm)
  install(FILES cmake/Dependencies.cmake DESTINATION ${package_folder})
endif()

foreach(name IN LISTS libraries)
  set_target_properties(fpgacm_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS fpgacm_${name} EXPORT fpgacm INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  get_target_property(folder fpgacm_${name} SOURCE_DIR)
  if(EXISTS ${folder}/include)
    install(DIRECTORY ${folder}/include/ TYPE INCLUDE)
  endif()
endforeach()

install(EXPORT fpgacm NAMESPACE fpgacm:: FILE targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(fpgacm-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/fpgacm-config.cmake ${PROJECT_BINARY_DIR}/fpgacm-config-version.cmake
  DESTINATION ${package_folder})

# Paths are relative to the .pc file, so they hold under any --prefix.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name IN LISTS pkg_configs)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
