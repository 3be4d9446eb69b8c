find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)

# A command is a file in commands/ that registers itself.
file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
add_executable(fpgacm
  ${commands} app_options.cpp exchange_options.cpp receive.cpp
  command.cpp command_line.cpp main.cpp output.cpp report.cpp shared_options.cpp
  datagrams.cpp signals.cpp stand_in.cpp)
fpgacm_set_flags(fpgacm)
target_include_directories(fpgacm PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fpgacm PRIVATE
  fpgacm::check fpgacm::doctor fpgacm::replay fpgacm::host fpgacm::trace fpgacm::soft_device fpgacm::fabric fpgacm::transport fpgacm::text CLI11::CLI11)
target_link_libraries(fpgacm PRIVATE fpgacm::export Threads::Threads)
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS FPGACM_VERSION="${PROJECT_VERSION}")
set_target_properties(fpgacm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS fpgacm RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
