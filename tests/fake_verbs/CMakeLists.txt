# Objects, since they replace functions of libibverbs, and one of them only registers itself.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fake_verbs OBJECT ${sources})
fpgacm_set_test_flags(fake_verbs)
target_link_libraries(fake_verbs PUBLIC fpgacm::host fpgacm::test_support)
