# The headers that kernels include.
add_library(halyard_kernel_headers INTERFACE)
target_include_directories(halyard_kernel_headers INTERFACE include)
target_compile_features(halyard_kernel_headers INTERFACE cxx_std_20)

# What the library shares with its own device code.
add_library(halyard_device_internal INTERFACE)
target_include_directories(halyard_device_internal INTERFACE internal)
halyard_add_test(halyard_reference_test
  SOURCES internal/reference_test.cc LIBRARIES halyard_device_internal)

include(amdgpu/target_map.cmake)

if(HALYARD_BUILD_PROGRAMS)
  add_subdirectory(testing)
endif()
