# These import the package from the build folder. build_tools/package/tests installs it.

set(environment
  HALYARD_KERNELS=$<TARGET_PROPERTY:cts_portable_kernels,HALYARD_BUNDLE>
  HALYARD_PLUGIN=$<TARGET_FILE:halyard_test_plugin_good>
  HALYARD_SPIRV_KERNELS=$<TARGET_PROPERTY:cts_spirv_kernels,HALYARD_BUNDLE>
  PYTHONDONTWRITEBYTECODE=1
  PYTHONPATH=${PROJECT_BINARY_DIR}/python)

# halyard_add_pytest(<name> <uri> FILES <file>... [LAUNCHER <word>...])
function(halyard_add_pytest name uri)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FILES;LAUNCHER")
  add_test(NAME python_${name}
    COMMAND ${arg_LAUNCHER} ${Python_EXECUTABLE} -m pytest --quiet -p no:cacheprovider ${arg_FILES}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(python_${name} PROPERTIES
    ENVIRONMENT "${environment};HALYARD_DEVICE=${uri}" TIMEOUT 600)
endfunction()

# Compiles the example's kernel for a target, and then runs it on each of the drivers.
function(halyard_test_triton target drivers)
  set(example ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/../examples/triton_softmax.py)
  add_test(NAME python_triton_${target} COMMAND ${example} compile ${target} ${target})
  set_tests_properties(python_triton_${target} PROPERTIES
    ENVIRONMENT "${environment};TRITON_HOME=${CMAKE_CURRENT_BINARY_DIR}"
    FIXTURES_SETUP triton_${target} TIMEOUT 600)
  foreach(driver ${drivers})
    add_test(NAME python_triton_${driver}
      COMMAND ${ARGN} --target ${target} -- ${example} run ${driver} ${target})
    set_tests_properties(python_triton_${driver} PROPERTIES
      ENVIRONMENT "${environment}" FIXTURES_REQUIRED triton_${target} TIMEOUT 600)
  endforeach()
endfunction()

set(everywhere dlpack_test.py export_test.py queue_test.py)
halyard_add_pytest(cpu cpu://0,0
  FILES ${everywhere} cycle_test.py ending_test.py interpreter_test.py refusal_test.py)
halyard_add_pytest(surface cpu FILES surface_test.py)

if(TARGET halyard_vulkan)
  halyard_add_pytest(vulkan vulkan://0,0 FILES ${everywhere})
endif()

if(TARGET halyard_cuda AND HALYARD_KERNEL_CLANG)
  set(simulator $<TARGET_FILE:halyard_sim> cuda)
  halyard_add_pytest(cuda cuda://0,1 FILES ${everywhere} LAUNCHER ${simulator} --gpus 2 --)
  halyard_test_triton(sm_80 cuda ${simulator})
endif()

get_property(amd_clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
set(amd_drivers)
foreach(driver amdgpu hip)
  if(TARGET halyard_${driver} AND amd_clang AND HALYARD_SIM_AMD)
    halyard_add_pytest(${driver} ${driver}://0,1
      FILES ${everywhere} LAUNCHER ${HALYARD_SIM_AMD} --gpus 2 --)
    list(APPEND amd_drivers ${driver})
  endif()
endforeach()
# ROCm before 6 cannot load the code objects that Triton writes.
if(amd_drivers AND HALYARD_SIM_ROCM_DIR)
  halyard_test_triton(gfx942 "${amd_drivers}" ${HALYARD_SIM_AMD})
endif()
