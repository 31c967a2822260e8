add_subdirectory(cpu)
halyard_add_library(halyard_drivers SOURCES builtin.cc PRIVATE halyard_cpu)

if(TARGET halyard_cuda_headers)
  add_subdirectory(cuda)
  target_link_libraries(halyard_drivers PRIVATE halyard_cuda)
  target_compile_definitions(halyard_drivers PRIVATE HALYARD_HAS_CUDA)
endif()

if(HALYARD_DRIVER_VULKAN)
  add_subdirectory(vulkan)
  target_link_libraries(halyard_drivers PRIVATE halyard_vulkan)
  target_compile_definitions(halyard_drivers PRIVATE HALYARD_HAS_VULKAN)
endif()

# The library as users link it: the core with these drivers.
add_library(halyard INTERFACE)
target_link_libraries(halyard INTERFACE halyard_core $<LINK_ONLY:halyard_drivers>)
add_library(halyard::halyard ALIAS halyard)
