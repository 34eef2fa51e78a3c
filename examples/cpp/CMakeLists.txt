#   cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
#   omnitrace run -- build/sort
cmake_minimum_required(VERSION 3.16)
project(sort CXX)

find_package(omnitrace 1.12 REQUIRED COMPONENTS user)
find_package(Threads REQUIRED)

add_executable(sort sort.cpp)
target_link_libraries(sort PRIVATE omnitrace::omnitrace-user-library Threads::Threads)
