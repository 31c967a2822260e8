set(folder ${PROJECT_BINARY_DIR}/lib/halyard-sim/radv)
file(MAKE_DIRECTORY ${folder})
if(HALYARD_SIM_MESA_DIR)
  file(CREATE_LINK ${HALYARD_SIM_MESA_DIR} ${folder}/mesa SYMBOLIC)
endif()

add_library(halyard_sim_radv_settings INTERFACE)
target_compile_definitions(halyard_sim_radv_settings
  INTERFACE HALYARD_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")

# Shells and other programs without a sanitizer's runtime load it too.
set(HALYARD_SANITIZE "")
add_library(halyard_sim_radv MODULE preload.cc)
halyard_set_options(halyard_sim_radv)
target_include_directories(halyard_sim_radv PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(halyard_sim_radv SYSTEM PRIVATE ${HALYARD_SIM_LIBDRM_PARENT})
target_compile_options(halyard_sim_radv PRIVATE -Wno-missing-field-initializers)
target_link_libraries(halyard_sim_radv PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(halyard_sim_radv PROPERTIES
  OUTPUT_NAME halyard-sim-radv-preload LIBRARY_OUTPUT_DIRECTORY ${folder})
