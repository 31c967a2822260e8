cmake_minimum_required(VERSION 3.22)
project(engine LANGUAGES C CXX)

find_package(absl CONFIG REQUIRED)
find_package(halyard CONFIG REQUIRED COMPONENTS c)

halyard_add_kernels(hello_kernels HOST_SOURCES saxpy.cc)
add_executable(host hello.c host.cc)
target_link_libraries(host PRIVATE absl::status halyard::c)
target_compile_features(host PRIVATE cxx_std_20)
# The sample in C, as a function of this program.
set_source_files_properties(hello.c PROPERTIES COMPILE_DEFINITIONS main=hello_main)
