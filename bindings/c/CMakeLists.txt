# libhalyard.so: the C API, with everything else hidden.
add_library(halyard_c SHARED
  src/boundary.cc src/convert.cc src/device.cc src/dispatch.cc src/handles.cc src/info.cc
  src/memory_plan.cc src/queue.cc src/recorder.cc src/semaphore.cc)
add_library(halyard::c ALIAS halyard_c)
halyard_set_options(halyard_c)
target_include_directories(halyard_c PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(halyard_c PRIVATE halyard halyard_driver_contract)
target_compile_definitions(halyard_c PRIVATE HALYARD_VERSION="${PROJECT_VERSION}")
# C structs are meant to be zero but for the members that are named.
target_compile_options(halyard_c PRIVATE -Wno-missing-field-initializers)
target_link_options(halyard_c PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--gc-sections)
set_target_properties(halyard_c PROPERTIES
  OUTPUT_NAME halyard
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  INTERFACE_COMPILE_FEATURES ""
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0)

# The packed form of relocations saves 130 KB. The loader reads it from glibc 2.36 on.
include(CheckSourceCompiles)
set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:-z,pack-relative-relocs LINKER:--fatal-warnings)
check_source_compiles(CXX [[
  #include <features.h>
  static_assert(__GLIBC_PREREQ(2, 36), "");
  int main() {}
]] HALYARD_CAN_PACK_RELOCATIONS)
if(HALYARD_CAN_PACK_RELOCATIONS)
  target_link_options(halyard_c PRIVATE LINKER:-z,pack-relative-relocs)
endif()

# A parent project gets it only by linking it.
if(NOT HALYARD_INSTALL AND NOT HALYARD_BUILD_PROGRAMS)
  set_target_properties(halyard_c PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(HALYARD_BUILD_PROGRAMS)
  add_subdirectory(guest)
  add_subdirectory(tests)
endif()
