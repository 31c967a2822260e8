# The simulator's tests, whose cases are beside the code that they test.

# Python cannot open a library that was built with a sanitizer.
if(NOT HALYARD_SANITIZE)
  add_test(NAME sim_amd_launcher_test COMMAND ${Python3_EXECUTABLE}
    ${CMAKE_CURRENT_SOURCE_DIR}/../launcher_test.py $<TARGET_FILE:halyard_sim>)
endif()

# Never built: it gives the kernels an entry in compile_commands.json.
halyard_add_library(sim_amd_kernel_sources SOURCES kernels.cc PRIVATE halyard_kernel_headers)
set_target_properties(sim_amd_kernel_sources PROPERTIES EXCLUDE_FROM_ALL ON)

get_property(clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
if(NOT clang OR NOT HALYARD_SIM_SYSTEM_ROCR)
  return()
endif()
set(objects)
foreach(target gfx90a gfx942)
  list(APPEND objects ${CMAKE_CURRENT_BINARY_DIR}/${target}.co)
  halyard_internal_build(${CMAKE_CURRENT_BINARY_DIR}/${target}.co amdgpu ${target}
    OPTIONS --clang=${clang} --cpp=${CMAKE_CURRENT_SOURCE_DIR}/kernels.cc
            --link_options=-Wl,-mllvm,-amdgpu-kernarg-preload-count=1
    DEPENDS kernels.cc)
endforeach()

# It is linked with the system's ROCr, in whose place the launcher puts the one to test.
add_executable(sim_amd_test fixture.cc ${objects}
  ../cache_test.cc ../fences_test.cc ../machine_test.cc ../memory_test.cc ../packet_test.cc
  ../queue_test.cc)
halyard_set_options(sim_amd_test)
target_link_libraries(sim_amd_test PRIVATE
  halyard_sim_amd_control halyard_sim_rocm_headers ${HALYARD_SIM_SYSTEM_ROCR} GTest::gtest)
target_compile_definitions(sim_amd_test PRIVATE
  SIM_KERNELS_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(sim_amd_test PRIVATE -O0)
set_target_properties(sim_amd_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(sim_amd_test halyard_sim)

set(run --gpus 2 -- $<TARGET_FILE:sim_amd_test> --gtest_brief=1)
if(HALYARD_SIM_AMD_OLD)
  add_test(NAME sim_amd_test COMMAND ${HALYARD_SIM_AMD} --target gfx90a,gfx942 ${run})
  add_test(NAME sim_amd_old_test COMMAND ${HALYARD_SIM_AMD_OLD} ${run})
  set_tests_properties(sim_amd_old_test PROPERTIES LABELS vendors TIMEOUT 600)
else()
  add_test(NAME sim_amd_test COMMAND ${HALYARD_SIM_AMD} ${run})
endif()
set_tests_properties(sim_amd_test PROPERTIES LABELS sanitize TIMEOUT 600)
