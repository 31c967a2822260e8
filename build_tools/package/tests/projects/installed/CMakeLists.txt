cmake_minimum_required(VERSION 3.22)
project(engine LANGUAGES CXX)

find_package(halyard 0.1 CONFIG REQUIRED)
# As another package's configuration may do.
find_package(halyard CONFIG REQUIRED COMPONENTS cxx)

halyard_add_kernels(hello_kernels SOURCES saxpy.cc AMDGPU_TARGETS gfx90a)
add_executable(hello hello.cc)
target_link_libraries(hello PRIVATE halyard::halyard hello_kernels)
