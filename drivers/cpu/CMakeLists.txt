# Reads and loads host objects. Driver plugins get it too.
halyard_add_library(halyard_host_library
  SOURCES destructors.cc elf_file.cc frames.cc host_library.cc host_object.cc isolate.cc
          library_file.cc linked_libraries.cc loader_guard.cc parameter_list.cc
          process_settings.cc
  PUBLIC halyard_driver_contract halyard_kernel_headers
  PRIVATE ${CMAKE_DL_LIBS})

# Sanitizers lose track of a thread that switches stacks, so this part is built without them.
halyard_add_library(halyard_cpu_fibers
  SOURCES workgroup_runner.cc
  PUBLIC Boost::context
  PRIVATE halyard_driver_contract halyard_kernel_headers)
target_compile_options(halyard_cpu_fibers PRIVATE -fno-sanitize=all)

halyard_add_library(halyard_cpu
  SOURCES buffer.cc cgroup.cc commands.cc driver.cc executable.cc instruction_sets.cc machine.cc
          queue.cc saved_stacks.cc worker_pool.cc
  PUBLIC halyard_driver_contract
  PRIVATE halyard_cpu_fibers halyard_host_library)
set_target_properties(halyard_cpu halyard_host_library PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(HALYARD_BUILD_PROGRAMS)
  include(testing/tests.cmake)
endif()
