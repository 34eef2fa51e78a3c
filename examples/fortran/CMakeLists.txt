#   cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
#   omnitrace run -- build/rod
cmake_minimum_required(VERSION 3.16)
project(rod Fortran)

find_package(omnitrace REQUIRED COMPONENTS fortran)

add_executable(rod rod.f90)
target_link_libraries(rod PRIVATE omnitrace::omnitrace-fortran)
