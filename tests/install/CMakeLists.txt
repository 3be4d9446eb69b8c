fpgacm_tests(install LABEL interop)
cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_folder)
target_compile_definitions(install_tests PRIVATE
  BUILD_FOLDER="${PROJECT_BINARY_DIR}" CMAKE_FOLDER="${cmake_folder}"
  C_COMPILER="${CMAKE_C_COMPILER}" CXX_COMPILER="${CMAKE_CXX_COMPILER}")
add_dependencies(install_tests fpgacm fpgacm_c fpgacm_device fpgacm_dpi_shared)
if(TARGET fpgacm_python)
  add_dependencies(install_tests fpgacm_python)
  target_compile_definitions(install_tests PRIVATE
    PYTHON="${Python3_EXECUTABLE}" PYTHON_DIR="${FPGACM_PYTHON_DIR}" RELEASE="${PROJECT_VERSION}")
  # It compiles the module, so it runs beside the rest.
  add_test(NAME install.pip COMMAND install_tests --gtest_filter=Pip.*)
  set_tests_properties(install.pip PROPERTIES LABELS interop TIMEOUT 1200 COST 60)
  set_tests_properties(install PROPERTIES ENVIRONMENT GTEST_FILTER=-Pip.*)
endif()
if(TARGET fpgacm_manual)
  add_dependencies(install_tests fpgacm_manual)
endif()
# Among the longest, so it starts early.
set_tests_properties(install PROPERTIES COST 60)
