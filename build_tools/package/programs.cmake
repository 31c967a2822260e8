# The commands and the simulators.

function(halyard_install_programs folder)
  set_target_properties(${ARGN} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${ARGN} RUNTIME DESTINATION ${folder} LIBRARY DESTINATION ${folder} NAMELINK_SKIP)
endfunction()

halyard_install_programs(${CMAKE_INSTALL_BINDIR} halyard_tool halyard-bench halyard-cts halyard-llm)
# It links libhalyard.so. Were its search path to change at installation, CMake would pad the one in
# the build folder with empty entries, which mean the working directory.
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(halyard-bench PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/${to_libraries};$ORIGIN/../lib")

# The first looks for the second beside itself.
halyard_install_programs(${CMAKE_INSTALL_LIBEXECDIR}/halyard halyard-cts-unload halyard-cts-module)

# halyard-sim finds this folder from its own.
cmake_path(SET simulators NORMALIZE ${CMAKE_INSTALL_BINDIR}/../lib/halyard-sim)
string(REGEX REPLACE "^[.][.]/" "" simulators ${simulators})  # For programs at the prefix's top.
if(TARGET halyard_sim)
  halyard_install_programs(${CMAKE_INSTALL_BINDIR} halyard_sim)
endif()
if(TARGET halyard_sim_amdgpu)
  halyard_install_programs(${simulators}/amd halyard_sim_amdgpu halyard_sim_amdgpu_preload)
endif()
if(TARGET halyard_sim_cuda)
  halyard_install_programs(${simulators}/cuda halyard_sim_cuda)
endif()
if(TARGET halyard_sim_radv)
  halyard_install_programs(${simulators}/radv halyard_sim_radv)
endif()
