fpgacm_core_library(device)
target_include_directories(fpgacm_device PRIVATE ${PROJECT_SOURCE_DIR}/mad/include)
# The C structs are read as their C++ twins.
target_compile_options(fpgacm_device PRIVATE -fno-strict-aliasing)

# One archive with all that it needs, which a C compiler links with no C++ runtime.
foreach(part mad sa cm ref)
  target_sources(fpgacm_device PRIVATE $<TARGET_OBJECTS:fpgacm_${part}>)
endforeach()
set_target_properties(fpgacm_device PROPERTIES INTERFACE_COMPILE_FEATURES "")
