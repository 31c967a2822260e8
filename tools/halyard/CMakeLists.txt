halyard_add_library(halyard_tool_lib
  SOURCES compile.cc describe.cc files.cc npy.cc python_literal.cc run.cc run_syntax.cc
          scalar_type.cc
  PUBLIC halyard_tools_common
  PRIVATE absl::int128)
include(GNUInstallDirs)
file(RELATIVE_PATH to_data ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR})
target_compile_definitions(halyard_tool_lib PRIVATE HALYARD_PROGRAMS_TO_DATA="${to_data}")

halyard_add_library(halyard_tool_replay
  SOURCES replay/capture_file.cc replay/command.cc replay/compare.cc replay/decode.cc
          replay/import_groups.cc replay/objects.cc replay/replay.cc replay/waits.cc
  PUBLIC halyard_tools_common absl::flat_hash_map absl::flat_hash_set ZLIB::ZLIB
  PRIVATE halyard_msgpack PkgConfig::halyard_zstd)
set_target_properties(halyard_tool_lib halyard_tool_replay PROPERTIES UNITY_BUILD ON)

halyard_add_program(halyard_tool OUTPUT_NAME halyard
  SOURCES main.cc LIBRARIES halyard_tool_lib halyard_tool_replay halyard_tool_trace)
if(TARGET halyard-spirv AND NOT HALYARD_TRANSLATOR)
  add_dependencies(halyard_tool halyard-spirv)
endif()

halyard_add_test(halyard_tool_test
  SOURCES describe_test.cc npy_test.cc replay/compare_test.cc replay/decode_test.cc
          run_syntax_test.cc scalar_type_test.cc
  LIBRARIES halyard_tool_lib halyard_tool_replay
  LABELS sanitize)
target_compile_definitions(halyard_tool_test PRIVATE
  HALYARD_VERSION1_CAPTURE="${CMAKE_CURRENT_SOURCE_DIR}/testdata/version1.hcap")

halyard_add_kernels(tool_test_kernels SOURCES testdata/kernels.cc AMDGPU_TARGETS)

set(environment
  HALYARD_TOOL=$<TARGET_FILE:halyard_tool>
  HALYARD_BUNDLE=$<TARGET_PROPERTY:tool_test_kernels,HALYARD_BUNDLE>
  HALYARD_CXX=${CMAKE_CXX_COMPILER}
  HALYARD_GLSLC=${HALYARD_GLSLC}
  HALYARD_KERNEL_INCLUDE=${PROJECT_SOURCE_DIR}/device_libs/include)
halyard_add_python_test(tool_files files_test DEVICE cpu ENVIRONMENT ${environment} LABELS sanitize)
halyard_add_python_test(tool device_test DEVICE cpu ENVIRONMENT ${environment} LABELS sanitize)
if(HALYARD_DRIVER_VULKAN)
  halyard_add_python_test(tool device_test DEVICE vulkan ENVIRONMENT ${environment})
  # Debian's lavapipe has no unsized arrays of descriptors.
  if(HALYARD_ON_NEW_LAVAPIPE)
    halyard_add_python_test(tool_new_lavapipe device_test.DescriptorArrayTest DEVICE vulkan
      LAUNCHER ${HALYARD_ON_NEW_LAVAPIPE} ENVIRONMENT ${environment} LABELS vendors)
  endif()
endif()

get_property(clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
foreach(driver amdgpu hip)
  if(clang AND HALYARD_SIM_AMD AND TARGET halyard_${driver})
    halyard_add_python_test(tool amd_test DEVICE ${driver} LAUNCHER ${HALYARD_SIM_AMD} --
      ENVIRONMENT ${environment} HALYARD_CLANG=${clang})
  endif()
endforeach()

list(APPEND environment
  HALYARD_CTS=$<TARGET_FILE:halyard-cts>
  HALYARD_LLM=$<TARGET_FILE:halyard-llm>
  HALYARD_RANDOM_MODEL=$<TARGET_FILE:llm_random_model>)
halyard_add_python_test(tool_capture capture_test DEVICE cpu ENVIRONMENT ${environment}
  LABELS sanitize)

function(add_replay_test driver)
  if(TARGET halyard_${driver})
    halyard_add_python_test(tool_replay replay_test DEVICE ${driver} ENVIRONMENT ${environment}
      LAUNCHER ${ARGN})
    halyard_add_python_test(released released_test DEVICE ${driver} ENVIRONMENT ${environment}
      LAUNCHER ${ARGN})
  endif()
endfunction()

add_replay_test(cpu)
add_replay_test(vulkan)
if(TARGET halyard_sim)
  add_replay_test(cuda $<TARGET_FILE:halyard_sim> cuda --)
endif()
if(clang AND HALYARD_SIM_AMD)
  add_replay_test(amdgpu ${HALYARD_SIM_AMD} --)
  add_replay_test(hip ${HALYARD_SIM_AMD} --)
endif()
