# The amdgpu driver's tests. They and the conformance suite run on the real ROCr, over a simulated
# kernel driver.

halyard_internal_find_amdgpu_clang()
get_property(clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
if(NOT clang OR NOT HALYARD_SIM_AMD)
  message(STATUS "Halyard: the amdgpu driver's tests are left out; they need clang and ROCr.")
  return()
endif()

set(simulated ${HALYARD_SIM_AMD} --gpus 2)
halyard_add_cts_run(cts_amdgpu amdgpu://0,1 DRIVER_ONLY LAUNCHER ${simulated} --)
halyard_add_cts_run(cts_amdgpu_unload amdgpu://0 PROGRAM halyard-cts-unload
  LAUNCHER ${simulated} --)
halyard_add_cts_run(cts_amdgpu_gfx942 amdgpu://1,0?wait=block
  LAUNCHER ${simulated} --target gfx90a,gfx942 --large-bar --seed 2 --
  SUITES Argument Close CommandBuffer Dispatch Global Import Indirect Slot Timestamp
  LABELS sanitize)
# Like every Radeon, a gfx908 has only plain barriers for waits between queues.
halyard_add_cts_run(cts_amdgpu_gfx908 amdgpu://0,1?wait=block
  LAUNCHER ${simulated} --target gfx908,gfx942 --seed 3 --
  SUITES Model Multi Order
  LABELS sanitize)
if(HALYARD_SIM_AMD_OLD)
  halyard_add_cts_run(cts_amdgpu_old_rocm amdgpu://0 LAUNCHER ${HALYARD_SIM_AMD_OLD} --
    SUITES Argument CommandBuffer Dispatch Exit Global Import Indirect Order LABELS vendors)
endif()

if(NOT HALYARD_SIM_ROCM_DIR)
  message(STATUS "Halyard: the amdgpu driver's own tests are left out; they need ROCm 6.")
  return()
endif()

add_executable(halyard_amdgpu_test
  ${PROJECT_SOURCE_DIR}/cts/main.cc
  ${PROJECT_SOURCE_DIR}/drivers/common/constant_test.cc
  ${PROJECT_SOURCE_DIR}/drivers/common/guest_test.cc
  ${PROJECT_SOURCE_DIR}/drivers/common/testing/process.cc
  buffer_test.cc
  commands_test.cc
  driver_test.cc
  encoder_test.cc
  executable_test.cc
  library_test.cc
  loss_test.cc
  markers_test.cc
  packet_ring_test.cc
  queue_test.cc
  testing/fixture.cc)
halyard_set_options(halyard_amdgpu_test)
target_link_libraries(halyard_amdgpu_test PRIVATE
  cts_support halyard_driver_contract halyard_hsa_headers halyard_sim_amd_control GTest::gmock)
target_compile_options(halyard_amdgpu_test PRIVATE -O0)
set_target_properties(halyard_amdgpu_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
halyard_add_cts_run(halyard_amdgpu_test amdgpu://0 PROGRAM halyard_amdgpu_test
  LAUNCHER ${simulated} --target gfx90a,gfx908 -- LABELS sanitize)

set(folder ${CMAKE_CURRENT_BINARY_DIR}/stock)
# A library of the system's cannot be hidden, but an empty file before it on the path does not load.
file(MAKE_DIRECTORY ${folder}/no_hip ${folder}/no_rocr)
file(TOUCH ${folder}/no_rocr/libhsa-runtime64.so.1)
foreach(version 5 6 7)
  file(TOUCH ${folder}/no_hip/libamdhip64.so.${version})
endforeach()
target_compile_definitions(halyard_amdgpu_test PRIVATE
  HALYARD_STOCK_FOLDER="${folder}" HALYARD_CTS_MODULE="$<TARGET_FILE:halyard-cts-module>")
add_dependencies(halyard_amdgpu_test halyard-cts-module)

# Each code object in that folder is what clang makes of a HIP source.
function(halyard_add_stock_object name source target version)
  add_custom_command(OUTPUT ${folder}/${name}.co
    COMMAND ${clang} -x hip --offload-arch=${target} --offload-device-only --no-gpu-bundle-output
            -mcode-object-version=${version} -DVERSION=${version} -nogpuinc -nogpulib -O2 ${ARGN}
            ${source} -o ${folder}/${name}.co
    DEPENDS ${source} VERBATIM)
  target_sources(halyard_amdgpu_test PRIVATE ${folder}/${name}.co)
endfunction()

halyard_add_amd_tests(halyard_amdgpu_test ${clang})

set(stock ${CMAKE_CURRENT_LIST_DIR}/stock.hip)
foreach(version 4 5 6)
  halyard_add_stock_object(v${version} ${stock} gfx90a ${version})
endforeach()
halyard_add_stock_object(preloading ${stock} gfx90a 5 -mllvm -amdgpu-kernarg-preload-count=4)
halyard_add_stock_object(xnack ${stock} gfx90a:xnack+ 5)
halyard_add_stock_object(gfx1100 ${stock} gfx1100 5)
halyard_add_stock_object(services ${PROJECT_SOURCE_DIR}/drivers/amd/testing/services.hip
  gfx90a 5 -DPRINTS -DALLOCATES)
