find_package(nlohmann_json REQUIRED)

fpgacm_tests(linux LABEL interop LINKS fpgacm::rig fpgacm::host nlohmann_json::nlohmann_json)
target_compile_definitions(linux_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>"
  FIRMWARE_FOLDER="${PROJECT_BINARY_DIR}/firmware")
add_dependencies(linux_tests fpgacm rig)
fpgacm_needs_board(linux_tests tap_frames)
set_tests_properties(linux PROPERTIES COST 1000)  # The longest, so it starts first.

# The streams and handshakes again, on the newer kernel that Debian 12 has.
string(JOIN : on_current_kernel Pattern.* MappedRing.* Linux.RpingPassesAgainstTheDevice
  Linux.UcmatosePasses* Linux.StockClients* Linux.Udp*sToAListener Linux.UdpReportsRejections Linux.Kernel*
  */Adapter.ConnectsToAListener/* */Adapter.ReportsRejections/* */Adapter.AcceptsStockClients/*
  */Adapter.Receives16MiB/* */Adapter.SendsToTheUdpBackEnd/*)
add_test(NAME linux-6.12 COMMAND linux_tests --gtest_filter=${on_current_kernel})
set_tests_properties(linux-6.12 PROPERTIES ENVIRONMENT FPGACM_GUEST_KERNEL=6.12 LABELS interop TIMEOUT 1200 COST 120)

# Programs that run in a guest. peers/own_qp.cpp is known to the tests as FPGACM_OWN_QP.
file(GLOB peers CONFIGURE_DEPENDS peers/*.cpp)
foreach(source IN LISTS peers)
  cmake_path(GET source STEM name)
  string(TOUPPER ${name} macro)
  add_executable(peer_${name} ${source})
  fpgacm_set_test_flags(peer_${name})
  target_link_libraries(peer_${name} PRIVATE PkgConfig::fpgacm_rdma)
  target_compile_definitions(linux_tests PRIVATE FPGACM_${macro}="$<TARGET_FILE:peer_${name}>")
  add_dependencies(linux_tests peer_${name})
endforeach()
foreach(name greeted mapped_ring own_qp reused_qp same_qpn)
  target_link_libraries(peer_${name} PRIVATE fpgacm::host)
endforeach()

if(TARGET fpgacm_python)
  target_compile_definitions(linux_tests PRIVATE FPGACM_PYTHON="${Python3_EXECUTABLE}"
    FPGACM_PYTHON_PATH="${PROJECT_BINARY_DIR}/python")
  add_dependencies(linux_tests fpgacm_python)
endif()
