if(NOT TARGET halyard_cuda_headers AND NOT HALYARD_SIM_AMD AND NOT HALYARD_BUILD_SIM_RADV)
  return()
endif()

halyard_add_program(halyard_sim
  SOURCES launcher.cc main.cc LIBRARIES halyard_tools_common OUTPUT_NAME halyard-sim)
# It only parses flags and starts the command.
target_compile_options(halyard_sim PRIVATE -O0)

# Each simulator's launcher.cc registers it.
function(halyard_add_simulator folder)
  add_subdirectory(${folder})
  target_sources(halyard_sim PRIVATE ${folder}/launcher.cc)
  target_link_libraries(halyard_sim PRIVATE halyard_sim_${folder}_settings)
  add_dependencies(halyard_sim halyard_sim_${folder})
endfunction()

if(HALYARD_SIM_AMD)
  halyard_add_simulator(amdgpu)
endif()
if(TARGET halyard_cuda_headers)
  halyard_add_simulator(cuda)
endif()
if(HALYARD_BUILD_SIM_RADV)
  halyard_add_simulator(radv)
endif()
