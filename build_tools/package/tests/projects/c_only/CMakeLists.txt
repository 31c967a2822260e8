cmake_minimum_required(VERSION 3.22)
project(engine LANGUAGES C)

find_package(halyard CONFIG REQUIRED)

add_executable(hello hello.c)
target_link_libraries(hello PRIVATE halyard::c)
