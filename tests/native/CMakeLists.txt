find_package(nlohmann_json REQUIRED)

fpgacm_tests(native LABEL interop LINKS fpgacm::rig fpgacm::host fpgacm::ref nlohmann_json::nlohmann_json)
target_compile_definitions(native_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(native_tests fpgacm rig)
fpgacm_needs_board(native_tests unix_frames)
# Among the longest, so it starts early. Its first run also builds the adapter.
set_tests_properties(native PROPERTIES COST 900 TIMEOUT 1200)
target_compile_definitions(native_tests PRIVATE
  FPGACM_STOCK_REGISTERS="$<TARGET_FILE:peer_stock_registers>")
add_dependencies(native_tests peer_stock_registers)

# Programs that run in a guest. peers/xrc_peer.cpp is known to the tests as FPGACM_XRC_PEER.
foreach(name shared_srq xrc_peer)
  string(TOUPPER ${name} macro)
  add_executable(${name} peers/${name}.cpp)
  fpgacm_set_test_flags(${name})
  target_link_libraries(${name} PRIVATE fpgacm::host PkgConfig::fpgacm_rdma)
  target_include_directories(${name} PRIVATE ..)
  target_compile_definitions(native_tests PRIVATE FPGACM_${macro}="$<TARGET_FILE:${name}>")
  add_dependencies(native_tests ${name})
endforeach()
