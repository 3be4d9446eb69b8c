# Each source is a libFuzzer target. As a test it makes a short run from a fixed seed.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  if(NOT FPGACM_FUZZ)
    # Only so that the linter knows how it is compiled.
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${source})
  else()
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(unit_tests fuzz_${name})
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name}_corpus)
    set(longest 4096)
    if(name MATCHES "subnet_agent|ethernet")
      set(longest 512)  # These make a whole frame of every few bytes.
    endif()
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=2000 -max_len=${longest} -timeout=20
      ${name}_corpus ${PROJECT_SOURCE_DIR}/tests/samples/linux ${PROJECT_SOURCE_DIR}/tests/samples/forms)
    set_tests_properties(fuzz_${name} PROPERTIES LABELS unit)
  endif()
  fpgacm_set_flags(fuzz_${name})
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(fuzz_${name} PRIVATE fpgacm::recording fpgacm::trace)
endforeach()
