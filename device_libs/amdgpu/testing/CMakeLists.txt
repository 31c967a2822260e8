# A user's project that has no kernels of its own, which build_test.py builds without clang.
cmake_minimum_required(VERSION 3.22)
project(blit LANGUAGES CXX)

add_subdirectory(../../.. halyard)
add_executable(blit blit.cc)
target_link_libraries(blit PRIVATE halyard::halyard)
