# The RTL under Verilator. Nothing here is built unless scripts/board or a test asks for it.
set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)

fpgacm_host_library(circuit SOURCES circuit.cpp streams.cpp LINKS fpgacm::text ${CMAKE_DL_LIBS})

# fpgacm_circuit(NAME TOP VERILATOR_OPTION... [LIST files.f] [DEPENDS file...]) makes the target
# circuit_NAME, which builds circuits/NAME.so.
function(fpgacm_circuit name top)
  cmake_parse_arguments(ARG "" "LIST" "DEPENDS" ${ARGN})
  if(NOT ARG_LIST)
    set(ARG_LIST ${PROJECT_SOURCE_DIR}/fpga_ref/rtl/fpgacm_rtl.f)
  endif()
  file(GLOB_RECURSE rtl CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/fpga_ref/rtl/*)
  set(library ${PROJECT_BINARY_DIR}/circuits/${name}.so)
  set(verilate ${PROJECT_SOURCE_DIR}/src/sim/board/verilate)
  add_custom_command(OUTPUT ${library}
    COMMAND ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER}
      ${verilate} ${library} ${top} -F ${ARG_LIST} ${ARG_UNPARSED_ARGUMENTS}
    DEPENDS ${verilate} ${rtl} ${ARG_DEPENDS} COMMENT "Verilating ${name}" VERBATIM)
  add_custom_target(circuit_${name} DEPENDS ${library})
endfunction()

set(top ${CMAKE_CURRENT_SOURCE_DIR}/board.sv)
fpgacm_circuit(board_tap board ${top} DEPENDS ${top})
fpgacm_circuit(board_tap_frames board ${top} "-GFRAMES=1'b1" DEPENDS ${top})
fpgacm_circuit(board_unix board ${top} "-GINFINIBAND=1'b1" DEPENDS ${top})
fpgacm_circuit(board_unix_frames board ${top} "-GINFINIBAND=1'b1" "-GFRAMES=1'b1" DEPENDS ${top})

add_executable(board main.cpp)
fpgacm_set_flags(board)
target_include_directories(board PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(board PRIVATE fpgacm::circuit fpgacm::port)
