set(links fpgacm::cm fpgacm::soft_device fpgacm::trace fpgacm::port)
fpgacm_host_library(dpi LINKS ${links})

# The same with all that it needs, as the one file that a simulator links or loads.
add_library(fpgacm_dpi_shared SHARED $<TARGET_OBJECTS:fpgacm_dpi>)
target_link_libraries(fpgacm_dpi_shared PRIVATE ${links})
target_link_options(fpgacm_dpi_shared PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(fpgacm_dpi_shared PROPERTIES OUTPUT_NAME fpgacm_dpi LINKER_LANGUAGE CXX)
