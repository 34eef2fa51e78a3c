# The omnitrace package under the names of rocprofiler-systems.

include("${CMAKE_CURRENT_LIST_DIR}/../omnitrace/omnitrace-config.cmake")

foreach(_rocprofsys_variable VERSION ROOT_DIR INCLUDE_DIR INCLUDE_DIRS LIB_DIR)
  set(rocprofiler-systems_${_rocprofsys_variable} "${omnitrace_${_rocprofsys_variable}}")
endforeach()
set(rocprofiler-systems_LIBRARIES rocprofiler-systems::rocprofiler-systems)
set(rocprofiler-systems_user_FOUND TRUE)

foreach(_rocprofsys_target rocprofiler-systems rocprofiler-systems-user-library)
  if(NOT TARGET rocprofiler-systems::${_rocprofsys_target})
    add_library(rocprofiler-systems::${_rocprofsys_target} INTERFACE IMPORTED)
    set_property(TARGET rocprofiler-systems::${_rocprofsys_target}
      PROPERTY INTERFACE_LINK_LIBRARIES omnitrace::omnitrace)
  endif()
endforeach()

function(rocprofiler_systems_custom_compilation)
  omnitrace_custom_compilation(${ARGV})
endfunction()
