# The tests of the compile driver, of `halyard compile` and of halyard_add_kernels().

halyard_internal_find_amdgpu_clang()
get_property(amd_clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
if(NOT HALYARD_KERNEL_CLANG OR NOT amd_clang OR NOT HALYARD_DRIVER_VULKAN)
  return()
endif()

set(environment
  CXX=${CMAKE_CXX_COMPILER}
  HALYARD_CMAKE=${CMAKE_COMMAND}
  HALYARD_GLSLC=${HALYARD_GLSLC}
  HALYARD_KERNEL_CLANG=${HALYARD_KERNEL_CLANG}
  HALYARD_TOOL=$<TARGET_FILE:halyard_tool>
  PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}:${PROJECT_SOURCE_DIR}/tools/compiler)
if(TARGET halyard-spirv)
  list(APPEND environment HALYARD_BUILT_TRANSLATOR=$<TARGET_FILE:halyard-spirv>)
endif()
foreach(name cache cmake command forms overlap)
  halyard_add_python_test(compile_${name} ${name}_test DEVICE cpu ENVIRONMENT ${environment})
endforeach()
if(TARGET halyard-spirv)
  halyard_add_python_test(compile_translation translation_test DEVICE vulkan
    ENVIRONMENT ${environment} LAUNCHER ${HALYARD_ON_LAVAPIPE})
endif()
if(TARGET halyard-spirv AND HALYARD_ON_NEW_LAVAPIPE)
  halyard_add_python_test(compile_translation_new_lavapipe translation_test DEVICE vulkan
    ENVIRONMENT ${environment} LAUNCHER ${HALYARD_ON_NEW_LAVAPIPE} LABELS vendors)
endif()
