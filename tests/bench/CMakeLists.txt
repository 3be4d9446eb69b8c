# Built only on request, by scripts/bench.
find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  return()
endif()
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(bench EXCLUDE_FROM_ALL ${sources})
fpgacm_set_flags(bench)
target_include_directories(bench PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(bench PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
target_link_libraries(bench PRIVATE
  fpgacm::recording fpgacm::rig PkgConfig::ibmad benchmark::benchmark nlohmann_json::nlohmann_json)
add_dependencies(bench fpgacm rig)

set(python_path "")
if(TARGET fpgacm_python)
  set(python_path $<TARGET_FILE_DIR:fpgacm_python>)
  add_dependencies(bench fpgacm_python)
endif()
find_package(Python3 REQUIRED)
target_compile_definitions(bench PRIVATE
  FPGACM_PYTHON="${Python3_EXECUTABLE}" FPGACM_PYTHON_PATH="${python_path}"
  FPGACM_STREAM_READER="${CMAKE_CURRENT_SOURCE_DIR}/stream_reader.py")
