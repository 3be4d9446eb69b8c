# Each source file is a program that uses the public API only. Run with no arguments, it works on
# the embedded fabric, and so is also a test.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  fpgacm_set_flags(example_${name})
  # A user's -Wextra has this warning, which our own flags turn off.
  target_compile_options(example_${name} PRIVATE -Wmissing-field-initializers)
  target_link_libraries(example_${name} PRIVATE fpgacm::host)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()

add_subdirectory(c)
add_subdirectory(replay)
