set(folder ${PROJECT_BINARY_DIR}/lib/halyard-sim/amd)
file(MAKE_DIRECTORY ${folder})
file(CREATE_LINK ${halyard_sim_rocm} ${folder}/rocm SYMBOLIC)

add_library(halyard_sim_amd_control INTERFACE)
target_include_directories(halyard_sim_amd_control INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(halyard_sim_amd_control INTERFACE ${CMAKE_DL_LIBS})

halyard_add_library(halyard_sim_amdgpu_settings SOURCES settings.cc PUBLIC halyard_sim_amd_control)
target_compile_definitions(halyard_sim_amdgpu_settings
  INTERFACE HALYARD_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")

add_subdirectory(isa)

add_library(halyard_sim_amdgpu MODULE
  cache.cc control.cc dispatch.cc events.cc exceptions.cc fences.cc ioctls.cc machine.cc memory.cc
  observer.cc packet.cc queue.cc topology.cc)
halyard_set_options(halyard_sim_amdgpu)
target_link_libraries(halyard_sim_amdgpu PRIVATE
  halyard_sim_amdgpu_settings halyard_sim_isa halyard_sim_rocm_headers Threads::Threads)
# It is never unloaded, since its thread never ends.
target_link_options(halyard_sim_amdgpu PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(halyard_sim_amdgpu PROPERTIES OUTPUT_NAME halyard-sim-amd
  LIBRARY_OUTPUT_DIRECTORY ${folder} UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# Shells and other programs without a sanitizer's runtime load it too.
set(sanitizers ${HALYARD_SANITIZE})
set(HALYARD_SANITIZE "")
add_library(halyard_sim_amdgpu_preload MODULE preload.cc)
halyard_set_options(halyard_sim_amdgpu_preload)
set(HALYARD_SANITIZE ${sanitizers})
target_link_libraries(halyard_sim_amdgpu_preload PRIVATE
  halyard_sim_amd_control halyard_sim_rocm_headers)
target_link_options(halyard_sim_amdgpu_preload PRIVATE LINKER:--as-needed)
set_target_properties(halyard_sim_amdgpu_preload PROPERTIES
  OUTPUT_NAME halyard-sim-amd-preload LIBRARY_OUTPUT_DIRECTORY ${folder})
add_dependencies(halyard_sim_amdgpu halyard_sim_amdgpu_preload)

add_subdirectory(testing)
