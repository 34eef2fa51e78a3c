cmake_minimum_required(VERSION 3.17)
project(routed CXX)
find_package(omnitrace REQUIRED)
add_compile_options(-Wall -Wextra -Werror)
include_directories(.)

add_executable(usual main.cpp other.cpp)
omnitrace_prepare_target(usual OUTPUT usual.inst)

add_executable(routed main.cpp other.cpp)
omnitrace_custom_compilation(COMPILER clang++ TARGET routed)

configure_file(other.cpp chosen.cpp COPYONLY)
add_executable(mixed main.cpp ${CMAKE_CURRENT_BINARY_DIR}/chosen.cpp)
omnitrace_custom_compilation(COMPILER clang++ SOURCE ${CMAKE_CURRENT_BINARY_DIR}/chosen.cpp)

add_subdirectory(below)
omnitrace_custom_compilation(COMPILER clang++ DIRECTORY below)
