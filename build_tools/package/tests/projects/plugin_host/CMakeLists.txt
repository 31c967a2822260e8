cmake_minimum_required(VERSION 3.22)
project(engine LANGUAGES C CXX)

find_package(halyard CONFIG REQUIRED COMPONENTS c)

halyard_add_kernels(kernels HOST_SOURCES saxpy.cc)
add_executable(host host.c)
target_link_libraries(host PRIVATE halyard::c)
