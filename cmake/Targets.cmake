# How every target of the project is compiled. Flags stay on our own targets.

# Most of the time goes on the headers of other libraries, so a target compiled as one file takes a third.
function(fpgacm_join_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # GCC takes the joined sources for headers, where a type of an unnamed namespace would be a mistake.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endfunction()

function(fpgacm_set_flags target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ${has_os})
  # A plug-in that links these libraries must not export what is inside them.
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  # Folders may share private names, so a parent project's CMAKE_UNITY_BUILD must not reach them.
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  if(FPGACM_JOIN_FOLDERS)
    fpgacm_join_folders(${target})
  endif()
  # Internal headers are named from the root ("cm/engine.hpp") or from src ("host/core.hpp").
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
    -Wno-missing-field-initializers $<$<BOOL:${FPGACM_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # When it optimises, GCC raises these falsely inside std::string, std::optional and std::vector.
    target_compile_options(${target} PRIVATE
      -Wno-restrict -Wno-maybe-uninitialized -Wno-stringop-overflow -Wno-array-bounds)
  endif()
  if(FPGACM_SANITIZE)
    # The vptr check needs RTTI, which the libraries for soft CPUs lack.
    target_compile_options(${target} PRIVATE
      -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC -fsanitize=address,undefined)
  endif()
  if(FPGACM_SANITIZE_THREADS)
    target_compile_options(${target} PRIVATE -fsanitize=thread)
    target_link_options(${target} PUBLIC -fsanitize=thread)
  endif()
  if(FPGACM_STACK_USAGE)
    target_compile_options(${target} PRIVATE -fcallgraph-info=su)
  endif()
  if(FPGACM_FUZZ)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endif()
endfunction()

# fpgacm_library(NAME SOURCES ... LINKS ...) makes fpgacm_NAME, also known as fpgacm::NAME.
# SOURCES defaults to the folder's *.cpp. Headers under the folder's include/ are its public ones.
function(fpgacm_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINKS" ${ARGN})
  if(NOT ARG_SOURCES)
    file(GLOB ARG_SOURCES CONFIGURE_DEPENDS *.cpp)
  endif()
  add_library(fpgacm_${name} STATIC ${ARG_SOURCES})
  add_library(fpgacm::${name} ALIAS fpgacm_${name})
  fpgacm_set_flags(fpgacm_${name})
  target_link_libraries(fpgacm_${name} PUBLIC ${ARG_LINKS})
  if(NOT name STREQUAL device)
    # Hiding our symbols leaves those of the standard library's templates, made for our types.
    target_link_options(fpgacm_${name} INTERFACE LINKER:--exclude-libs,libfpgacm_${name}.a)
  endif()
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(fpgacm_${name} PUBLIC
      $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  endif()
endfunction()

# A library that also runs on a soft CPU.
function(fpgacm_core_library name)
  fpgacm_library(${name} ${ARGN})
  target_compile_options(fpgacm_${name} PRIVATE -fno-exceptions -fno-rtti)
  if(NOT with_host OR NOT CMAKE_BUILD_TYPE STREQUAL Release OR NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # An object a file, so that firmware links only the parts that it calls. Joined, the rest may
    # need the C++ runtime, unless GCC has optimised it.
    set_target_properties(fpgacm_${name} PROPERTIES UNITY_BUILD OFF)
  elseif(FPGACM_JOIN_FOLDERS)
    # A name is no shadow of another file's private one. The builds for firmware keep the warning.
    target_compile_options(fpgacm_${name} PRIVATE -Wno-shadow)
  endif()
  if(NOT has_os)
    target_compile_definitions(fpgacm_${name} PRIVATE FPGACM_SMALL_CODEC)
  endif()
endfunction()

# For code that no stream's data and no capture's packet goes through. It compiles a third sooner.
function(fpgacm_optimise_less target)
  if(PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
  endif()
endfunction()

# For a target under src/ that is compiled as position-independent code.
function(fpgacm_share_headers target)
  if(FPGACM_PRECOMPILE)
    target_precompile_headers(${target} REUSE_FROM fpgacm_headers)
    # It defines a macro that the headers test, so all must have it.
    target_compile_options(${target} PRIVATE -pthread -Wno-error=invalid-pch)
  endif()
endfunction()

# A library under src/.
function(fpgacm_host_library name)
  fpgacm_library(${name} ${ARGN})
  target_include_directories(fpgacm_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  fpgacm_share_headers(fpgacm_${name})
endfunction()
