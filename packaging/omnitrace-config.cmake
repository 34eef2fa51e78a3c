# Targets:
#   omnitrace::omnitrace, omnitrace::omnitrace-user-library
#                                  the shared library, or the static one with omnitrace_USE_STATIC_LIBS
#   omnitrace::omnitrace-shared, omnitrace::omnitrace-static
#   omnitrace::omnitrace-fortran   the module, built with the project's compiler (component fortran)
# Functions, from CMake 3.17: see omnitrace-functions.cmake

get_filename_component(omnitrace_ROOT_DIR "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(omnitrace_VERSION "@VERSION@")
set(omnitrace_INCLUDE_DIR "${omnitrace_ROOT_DIR}/include")
set(omnitrace_INCLUDE_DIRS "${omnitrace_INCLUDE_DIR}")
set(omnitrace_LIB_DIR "${omnitrace_ROOT_DIR}/lib")
set(omnitrace_LIBRARIES omnitrace::omnitrace)

include("${CMAKE_CURRENT_LIST_DIR}/omnitrace-functions.cmake")

if(NOT TARGET omnitrace::omnitrace)
  add_library(omnitrace::omnitrace-shared SHARED IMPORTED)
  set_target_properties(omnitrace::omnitrace-shared PROPERTIES
    IMPORTED_LOCATION "${omnitrace_LIB_DIR}/libomnitrace.so.@VERSION@"
    IMPORTED_SONAME libomnitrace.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${omnitrace_INCLUDE_DIR}")
  add_library(omnitrace::omnitrace-static STATIC IMPORTED)
  set_target_properties(omnitrace::omnitrace-static PROPERTIES
    IMPORTED_LOCATION "${omnitrace_LIB_DIR}/libomnitrace.a"
    INTERFACE_LINK_LIBRARIES "pthread;dl;m"
    INTERFACE_INCLUDE_DIRECTORIES "${omnitrace_INCLUDE_DIR}")
  foreach(_omnitrace_target omnitrace::omnitrace omnitrace::omnitrace-user-library)
    add_library(${_omnitrace_target} INTERFACE IMPORTED)
    if(omnitrace_USE_STATIC_LIBS)
      set_property(TARGET ${_omnitrace_target} PROPERTY INTERFACE_LINK_LIBRARIES omnitrace::omnitrace-static)
    else()
      set_property(TARGET ${_omnitrace_target} PROPERTY INTERFACE_LINK_LIBRARIES omnitrace::omnitrace-shared)
    endif()
  endforeach()
endif()

foreach(_omnitrace_component IN LISTS omnitrace_FIND_COMPONENTS)
  set(omnitrace_${_omnitrace_component}_FOUND TRUE)
  if(_omnitrace_component STREQUAL "fortran" AND CMAKE_Fortran_COMPILER_LOADED)
    if(NOT TARGET omnitrace-fortran)
      add_library(omnitrace-fortran STATIC EXCLUDE_FROM_ALL "${omnitrace_INCLUDE_DIR}/omnitrace/omnitrace.f90")
      add_library(omnitrace::omnitrace-fortran ALIAS omnitrace-fortran)
      set_target_properties(omnitrace-fortran PROPERTIES
        Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/omnitrace-fortran"
        POSITION_INDEPENDENT_CODE TRUE)
      target_include_directories(omnitrace-fortran INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/omnitrace-fortran")
      target_link_libraries(omnitrace-fortran PUBLIC omnitrace::omnitrace)
    endif()
  elseif(NOT _omnitrace_component MATCHES "^(user|dl)$")
    set(omnitrace_${_omnitrace_component}_FOUND FALSE)
    if(omnitrace_FIND_REQUIRED_${_omnitrace_component})
      set(omnitrace_FOUND FALSE)
      set(omnitrace_NOT_FOUND_MESSAGE
        "no component '${_omnitrace_component}': there are user, and fortran once that language is enabled")
    endif()
  endif()
endforeach()
