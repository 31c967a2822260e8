# These use Halyard as other projects do, in a temporary folder. Most compile much, and so belong
# to `build_tools/test packages`.

# Never built: it gives these files of other projects an entry in compile_commands.json.
halyard_add_library(package_test_sources
  SOURCES projects/other_abseil/host.cc projects/static/probe.cc
          ${PROJECT_SOURCE_DIR}/device_libs/amdgpu/testing/blit.cc
  PRIVATE halyard halyard_c)
set_target_properties(package_test_sources PROPERTIES EXCLUDE_FROM_ALL ON)

# A sanitizer's runtime would have to be in every program that the tests build.
if(HALYARD_SANITIZE)
  return()
endif()

include(${PROJECT_SOURCE_DIR}/third_party/other_abseil.cmake)

set(drivers cpu)
foreach(driver amdgpu cuda hip vulkan)
  if(TARGET halyard_${driver})
    list(APPEND drivers ${driver})
  endif()
endforeach()

# Those for which halyard_add_kernels() gives code, and which have a device or a simulator.
set(devices ${drivers})
get_property(amd_clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
if(NOT amd_clang OR NOT HALYARD_SIM_AMD OR NOT HALYARD_SIM_SYSTEM_ROCR)
  list(REMOVE_ITEM devices amdgpu hip)
endif()
if(NOT HALYARD_KERNEL_CLANG)
  list(REMOVE_ITEM devices cuda)
endif()
if(NOT HALYARD_KERNEL_CLANG OR NOT TARGET halyard-spirv)
  list(REMOVE_ITEM devices vulkan)
endif()

list(JOIN drivers " " drivers)
list(JOIN devices " " devices)
set(environment
  CC=${CMAKE_C_COMPILER}
  CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}
  CXX=${CMAKE_CXX_COMPILER}
  HALYARD_ABSEIL_VERSION=${absl_VERSION}
  HALYARD_BUILD=${PROJECT_BINARY_DIR}
  HALYARD_CMAKE=${CMAKE_COMMAND}
  HALYARD_CUDA_INCLUDE_DIR=${HALYARD_CUDA_INCLUDE_DIR}
  HALYARD_DEVICES=${devices}
  HALYARD_DRIVERS=${drivers}
  HALYARD_OTHER_ABSEIL=${HALYARD_OTHER_ABSEIL}
  HALYARD_RANDOM_MODEL=$<TARGET_FILE:llm_random_model>
  PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})

function(halyard_add_package_test name)
  add_test(NAME package_${name} COMMAND Python3::Interpreter -B -m unittest ${name}_test)
  set_tests_properties(package_${name} PROPERTIES
    ENVIRONMENT "${environment}" LABELS packages TIMEOUT 1800)
endfunction()

halyard_add_package_test(plugin)
halyard_add_package_test(static)
# It is quick, and any part of the library could break it.
set_tests_properties(package_static PROPERTIES LABELS "")
halyard_add_package_test(subproject)
halyard_add_package_test(tarball)
find_program(HALYARD_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(HALYARD_DPKG_SHLIBDEPS)
  halyard_add_package_test(deb)
endif()
if(TARGET halyard_python)
  halyard_add_package_test(wheel)
  set(options "-DHALYARD_CUDA_INCLUDE_DIR=${HALYARD_CUDA_INCLUDE_DIR}"
              "-DHALYARD_WARNINGS_AS_ERRORS=${HALYARD_WARNINGS_AS_ERRORS}")
  list(JOIN options " " options)
  set_property(TEST package_wheel APPEND PROPERTY ENVIRONMENT "CMAKE_ARGS=${options}"
    HALYARD_KERNELS=$<TARGET_PROPERTY:cts_portable_kernels,HALYARD_BUNDLE>)
endif()
if(HALYARD_OTHER_ABSEIL)
  halyard_add_package_test(other_abseil)
  # The longest test of all. Started last, it would leave the other processors idle.
  set_tests_properties(package_other_abseil PROPERTIES COST 1000)
endif()
