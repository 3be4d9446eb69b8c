# Programs written against the first release's headers. Never edit one: if it breaks, so do users'.
# For a later release, add programs.
function(fpgacm_compat_program source library)
  cmake_path(GET source STEM name)
  add_executable(compat_${name} ${source})
  target_link_libraries(compat_${name} PRIVATE ${library})
  target_compile_options(compat_${name} PRIVATE -O0)
  add_dependencies(unit_tests compat_${name})
  add_test(NAME compat_${name} COMMAND compat_${name} ${ARGN})
  set_tests_properties(compat_${name} PROPERTIES LABELS unit TIMEOUT 60)
endfunction()

fpgacm_compat_program(host.cpp fpgacm::host)
fpgacm_compat_program(receive_writes.cpp fpgacm::host)
fpgacm_compat_program(replay.cpp fpgacm::replay ${PROJECT_SOURCE_DIR}/tests/data/linux/rping.pcap)
fpgacm_compat_program(device.c fpgacm::device)
