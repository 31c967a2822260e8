# A project of its own, built against an installed Halyard. docs/plugins.md is the guide.
cmake_minimum_required(VERSION 3.22)
project(serial_driver LANGUAGES CXX)

if(NOT TARGET halyard::plugin)
  find_package(halyard 0.1 CONFIG REQUIRED)
endif()
# This driver's own need: fibers, for the barriers of kernels.
find_package(Boost CONFIG REQUIRED COMPONENTS context)

add_library(serial MODULE commands.cc device.cc driver.cc executable.cc queue.cc workgroup.cc)
target_link_libraries(serial PRIVATE halyard::plugin Boost::context)
# Only the entry point is for others to see.
set_target_properties(serial PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
