add_executable(below ../main.cpp ../other.cpp)
