halyard_add_library(cts_fault_workload SOURCES steps.cc workload.cc
  PUBLIC halyard_api PRIVATE absl::cleanup absl::strings)
target_include_directories(cts_fault_workload PUBLIC ${PROJECT_SOURCE_DIR})

halyard_add_kernels(cts_fault_kernels SOURCES kernels/add.cc GLSL_SOURCES kernels/add_stock.comp)

halyard_add_library(cts_fault_sweep SOURCES shim.cc sweep.cc
  PUBLIC cts_fault_workload PRIVATE cts_fault_kernels cts_runner halyard)
target_link_options(cts_fault_sweep INTERFACE LINKER:--wrap=dlsym)

foreach(target cts_fault_workload cts_fault_sweep)
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
endforeach()

# halyard_add_fault_sweep(<driver> <uri> <headers> [LAUNCHER <word>...] [LABELS <label>...])
function(halyard_add_fault_sweep driver uri headers)
  set(program halyard-faults-${driver})
  halyard_add_program(${program} SOURCES vendors/${driver}.cc
    LIBRARIES cts_fault_sweep ${headers} ${CMAKE_DL_LIBS})
  target_compile_options(${program} PRIVATE -O0)
  halyard_add_cts_run(faults_${driver} ${uri} PROGRAM ${program} THOROUGH ${ARGN})
endfunction()

# Blocking waits reach each vendor's way to sleep, and keep the number of polls small.
if(TARGET halyard_vulkan)
  halyard_add_fault_sweep(vulkan "vulkan://0,0?wait=block&unified=0" Vulkan::Headers
    LAUNCHER ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cts/validated.py)
endif()
if(TARGET halyard_cuda_test)
  halyard_add_fault_sweep(cuda cuda://0,1?wait=block halyard_cuda_headers
    LAUNCHER halyard_sim cuda --target sm_90 --gpus 2 -- LABELS sanitize)
endif()
if(TARGET halyard_hip_test)
  halyard_add_fault_sweep(hip hip://0,1?wait=block halyard_hip_headers
    LAUNCHER ${HALYARD_SIM_AMD} --gpus 2 --)
endif()
if(TARGET halyard_amdgpu_test)
  halyard_add_fault_sweep(amdgpu amdgpu://0,1?wait=block halyard_hsa_headers
    LAUNCHER ${HALYARD_SIM_AMD} --gpus 2 --)
endif()
