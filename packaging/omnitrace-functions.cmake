# omnitrace_prepare_target(<target> [OUTPUT <file>])
#   Builds the target so that all of its functions can be patched, also on aarch64. With OUTPUT, each build also writes a
#   copy that records itself.
function(omnitrace_prepare_target target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" OUTPUT "")
  if(NOT TARGET "${target}" OR DEFINED given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "omnitrace_prepare_target takes a target and perhaps OUTPUT <file>, and has got: ${ARGV}")
  endif()
  set(nops 5)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)")
    set(nops 2)
  endif()
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C,CXX,Fortran>:-fpatchable-function-entry=${nops};-fasynchronous-unwind-tables>")
  if(given_OUTPUT)
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM
      COMMAND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin/omnitrace" instrument --verbose=-1
        --print-dir "${CMAKE_CURRENT_BINARY_DIR}/${target}-functions" -o "${given_OUTPUT}" -- "$<TARGET_FILE:${target}>")
  endif()
endfunction()

# omnitrace_custom_compilation(COMPILER <compiler> GLOBAL | PROJECT | DIRECTORY <d>... | TARGET <t>... | SOURCE <s>...)
#   Builds that C++ with another compiler, such as hipcc. It takes the Makefile or the Ninja generator.
function(omnitrace_custom_compilation)
  cmake_parse_arguments(PARSE_ARGV 0 given "GLOBAL;PROJECT" COMPILER "DIRECTORY;TARGET;SOURCE")
  if(NOT given_COMPILER OR DEFINED given_UNPARSED_ARGUMENTS
      OR NOT (given_GLOBAL OR given_PROJECT OR given_DIRECTORY OR given_TARGET OR given_SOURCE))
    message(FATAL_ERROR "omnitrace_custom_compilation takes COMPILER <compiler> and one of GLOBAL, PROJECT, DIRECTORY, "
      "TARGET and SOURCE, and has got: ${ARGV}")
  endif()
  get_filename_component(launcher "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin/omnitrace-launch-compiler" ABSOLUTE)
  set(rule "\"${launcher}\" \"${given_COMPILER}\" \"${CMAKE_CXX_COMPILER}\"")
  if(given_PROJECT)
    list(APPEND given_DIRECTORY "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  endif()
  foreach(property RULE_LAUNCH_COMPILE RULE_LAUNCH_LINK)
    if(given_GLOBAL)
      set_property(GLOBAL PROPERTY ${property} "${rule}")
    endif()
    foreach(scope DIRECTORY TARGET)
      foreach(item IN LISTS given_${scope})
        set_property(${scope} "${item}" PROPERTY ${property} "${rule}")
      endforeach()
    endforeach()
  endforeach()
  # CMake has no launcher for one source, so the folder gets one that changes nothing unless a command asks.
  if(given_SOURCE)
    set_property(SOURCE ${given_SOURCE} APPEND PROPERTY COMPILE_OPTIONS "--omnitrace-compiler=${given_COMPILER}")
    get_property(of_folder DIRECTORY PROPERTY RULE_LAUNCH_COMPILE)
    get_property(of_all GLOBAL PROPERTY RULE_LAUNCH_COMPILE)
    if(NOT "${of_folder}${of_all}" MATCHES "omnitrace-launch-compiler")
      set_property(DIRECTORY PROPERTY RULE_LAUNCH_COMPILE
        "\"${launcher}\" \"${CMAKE_CXX_COMPILER}\" \"${CMAKE_CXX_COMPILER}\"")
    endif()
  endif()
endfunction()
