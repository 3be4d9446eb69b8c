# CPack runs this between staging the files and packing them.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()

# Without it CPack would go on, and leave the shared libraries out of Depends.
find_program(shlibdeps dpkg-shlibdeps)
if(NOT shlibdeps)
  message(FATAL_ERROR "The package's dependencies come from dpkg-shlibdeps: install dpkg-dev.")
endif()

file(GLOB_RECURSE pages ${CPACK_TEMPORARY_DIRECTORY}/usr/share/man/*)
if(pages)
  execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()

# Whatever the builder's umask is.
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
