if(NOT TARGET halyard_cuda_headers)
  return()
endif()

add_subdirectory(cuda)

halyard_add_program(halyard_sim
  SOURCES main.cc cuda/launcher.cc
  LIBRARIES halyard_sim_cuda_settings halyard_tools_common
  OUTPUT_NAME halyard-sim)
add_dependencies(halyard_sim halyard_sim_cuda)
