find_package(nlohmann_json REQUIRED)
pkg_check_modules(PEER_RDMA REQUIRED IMPORTED_TARGET librdmacm libibverbs)

# Programs that run in a guest.
add_executable(linux_listener peers/listener.cpp)
add_executable(own_qp peers/own_qp.cpp)
add_executable(same_qpn peers/same_qpn.cpp)
foreach(peer linux_listener own_qp same_qpn)
  fpgacm_set_test_flags(${peer})
  target_link_libraries(${peer} PRIVATE PkgConfig::PEER_RDMA)
endforeach()
target_link_libraries(own_qp PRIVATE fpgacm::host)
target_link_libraries(same_qpn PRIVATE fpgacm::host)

fpgacm_tests(linux LABEL interop LINKS fpgacm::rig nlohmann_json::nlohmann_json)
target_compile_definitions(linux_tests PRIVATE
  FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>"
  FPGACM_LISTENER="$<TARGET_FILE:linux_listener>"
  FPGACM_SAME_QPN="$<TARGET_FILE:same_qpn>"
  FPGACM_OWN_QP="$<TARGET_FILE:own_qp>")
add_dependencies(linux_tests fpgacm rig linux_listener own_qp same_qpn)

add_executable(typed_peer peers/typed_peer.cpp)
fpgacm_set_test_flags(typed_peer)
target_link_libraries(typed_peer PRIVATE PkgConfig::PEER_RDMA)
target_link_libraries(linux_tests PRIVATE fpgacm::host)
target_compile_definitions(linux_tests PRIVATE FPGACM_TYPED_PEER="$<TARGET_FILE:typed_peer>")
add_dependencies(linux_tests typed_peer)
