# What is installed, and where. Deb.cmake applies the same rules to Debian's folders.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

function(fpgacm_install_libraries component group names)
  foreach(name IN LISTS names)
    set_target_properties(fpgacm_${name} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS fpgacm_${name} EXPORT ${component}_${group}
      ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR} ${tag} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} ${tag}
      INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    get_target_property(folder fpgacm_${name} SOURCE_DIR)
    if(EXISTS ${folder}/include)
      install(DIRECTORY ${folder}/include/ TYPE INCLUDE ${tag})
    endif()
  endforeach()
  install(EXPORT ${component}_${group} NAMESPACE fpgacm:: FILE ${group}-targets.cmake
    DESTINATION ${package_folder} ${tag})
endfunction()

# Paths are relative to the .pc file, so they hold under any --prefix.
function(fpgacm_install_pkg_config component name)
  set(folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE from)
  cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE to)
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY ${from} OUTPUT_VARIABLE to_headers)
  configure_file(cmake/${name}.pc.in pkgconfig/${component}/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/pkgconfig/${component}/${name}.pc DESTINATION ${folder} ${tag})
endfunction()

# fpgacm.core lists the files of fpgacm_rtl.f.
function(fpgacm_install_rtl)
  set(list ${PROJECT_SOURCE_DIR}/fpga_ref/rtl/fpgacm_rtl.f)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list})
  file(STRINGS ${list} rtl_files)
  list(JOIN rtl_files "\n      - " rtl_files)
  configure_file(cmake/fpgacm.core.in fpgacm.core @ONLY)
  install(DIRECTORY fpga_ref/rtl DESTINATION ${CMAKE_INSTALL_DATADIR}/fpgacm ${tag})
  install(FILES ${PROJECT_BINARY_DIR}/fpgacm.core DESTINATION ${CMAKE_INSTALL_DATADIR}/fpgacm/rtl ${tag})
endfunction()

function(fpgacm_install_host component)
  fpgacm_install_libraries(${component} host
    "mad;sa;cm;ref;text;port;fabric;data;soft_device;host;recording;trace;replay")
  fpgacm_install_libraries(${component} c c)
  fpgacm_install_pkg_config(${component} fpgacm-c)
  fpgacm_install_pkg_config(${component} fpgacm)
  fpgacm_install_pkg_config(${component} fpgacm-replay)
  install(FILES cmake/Dependencies.cmake DESTINATION ${package_folder} ${tag})
  install(TARGETS fpgacm_dpi_shared LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} ${tag})
  install(DIRECTORY src/hdl/sv DESTINATION ${CMAKE_INSTALL_DATADIR}/fpgacm ${tag})
  fpgacm_install_rtl()
endfunction()

function(fpgacm_install_manual zsh_folder)
  set(manual ${PROJECT_BINARY_DIR}/manual)
  set(data ${CMAKE_INSTALL_DATADIR})
  install(DIRECTORY ${manual}/man/ TYPE MAN ${tag})
  install(DIRECTORY ${manual}/bash/ DESTINATION ${data}/bash-completion/completions ${tag})
  install(DIRECTORY ${manual}/zsh/ DESTINATION ${data}/zsh/${zsh_folder} ${tag})
  install(DIRECTORY ${manual}/fish/ DESTINATION ${data}/fish/vendor_completions.d ${tag})
endfunction()

# fpgacm_install(COMPONENT ZSH_FOLDER [EXCLUDE_FROM_ALL]): everything, in the CMAKE_INSTALL_ folders.
function(fpgacm_install component zsh_folder)
  # The functions above read these two.
  set(tag COMPONENT ${component} ${ARGN})
  set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fpgacm)

  fpgacm_install_libraries(${component} device device)
  fpgacm_install_pkg_config(${component} fpgacm-device)
  install(FILES cmake/fpgacm-config.cmake ${PROJECT_BINARY_DIR}/fpgacm-config-version.cmake
    DESTINATION ${package_folder} ${tag})
  # Laid out as in the source, so that the links between pages hold.
  install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/fpgacm ${tag})
  install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/fpgacm ${tag}
    PATTERN CMakeLists.txt EXCLUDE)
  if(with_host)
    fpgacm_install_host(${component})
  endif()
  if(with_host AND FPGACM_BUILD_PROGRAM)
    install(TARGETS fpgacm RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR} ${tag})
  endif()
  if(TARGET fpgacm_python)
    fpgacm_install_python(${FPGACM_PYTHON_DIR} ${tag})
  endif()
  if(TARGET fpgacm_manual)
    fpgacm_install_manual(${zsh_folder})
  endif()
endfunction()

# scripts/demo builds only the program, and leaves the rest until it is wanted.
function(fpgacm_build_on_install)
  add_custom_target(fpgacm_installed)
  foreach(target fpgacm fpgacm_device fpgacm_c fpgacm_replay fpgacm_dpi_shared fpgacm_manual fpgacm_python)
    if(TARGET ${target})
      add_dependencies(fpgacm_installed ${target})
    endif()
  endforeach()
  install(CODE "execute_process(COMMAND [[${PROJECT_SOURCE_DIR}/cmake/build-as-owner]] [[${CMAKE_COMMAND}]]
    [[${PROJECT_BINARY_DIR}]] fpgacm_installed COMMAND_ERROR_IS_FATAL ANY)" ALL_COMPONENTS)
endfunction()

if(FPGACM_BUILD_ON_INSTALL)
  fpgacm_build_on_install()
endif()
write_basic_package_version_file(fpgacm-config-version.cmake COMPATIBILITY AnyNewerVersion)
fpgacm_install(fpgacm site-functions)
