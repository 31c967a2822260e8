if(NOT TARGET halyard_hsa_headers AND NOT TARGET halyard_hip_headers)
  return()
endif()

include(${PROJECT_SOURCE_DIR}/device_libs/amdgpu/binaries.cmake)
halyard_amdgpu_device_binaries(folder targets files)

add_custom_command(OUTPUT embedded.cc
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} "-DTARGETS=${targets}" -DOUTPUT=embedded.cc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${files} VERBATIM)

halyard_add_library(halyard_amd_common
  SOURCES builtins.cc code_object.cc elf_file.cc embedded.cc features.cc halted_gpus.cc
    metadata.cc rocr_users.cc targets.cc
  PUBLIC halyard_driver_contract
  PRIVATE halyard_driver_common halyard_formats halyard_msgpack PkgConfig::halyard_zstd)
set_target_properties(halyard_amd_common PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(embedded.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -Wno-overlength-strings)

if(HALYARD_BUILD_PROGRAMS)
  include(testing/tests.cmake)
endif()
