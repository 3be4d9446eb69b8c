pkg_check_modules(PCAP REQUIRED IMPORTED_TARGET libpcap)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fpgacm_test_support STATIC ${sources})
add_library(fpgacm::test_support ALIAS fpgacm_test_support)
fpgacm_set_test_flags(fpgacm_test_support)
target_compile_definitions(fpgacm_test_support PRIVATE FPGACM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fpgacm_test_support PUBLIC fpgacm::text GTest::gmock PRIVATE PkgConfig::PCAP)
