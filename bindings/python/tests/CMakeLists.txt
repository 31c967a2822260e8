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

# halyard_test_triton(<script> <target> DRIVERS <driver>... SIMULATOR <word>... [LABELS <label>...])
#
# Compiles the script's kernels for the target, and then runs them on each of the drivers.
function(halyard_test_triton script target)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "DRIVERS;SIMULATOR;LABELS")
  cmake_path(GET script STEM stem)
  set(name python_${stem}_${target})
  set(command ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  add_test(NAME ${name} COMMAND ${command} compile ${target} ${name})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${environment};TRITON_HOME=${CMAKE_CURRENT_BINARY_DIR}"
    FIXTURES_SETUP ${name} LABELS "${arg_LABELS}" TIMEOUT 600)
  foreach(driver ${arg_DRIVERS})
    add_test(NAME ${name}_${driver}
      COMMAND ${arg_SIMULATOR} --target ${target} -- ${command} run ${driver} ${name})
    set_tests_properties(${name}_${driver} PROPERTIES
      ENVIRONMENT "${environment}" FIXTURES_REQUIRED ${name} LABELS "${arg_LABELS}" TIMEOUT 600)
  endforeach()
endfunction()

set(everywhere dlpack_test.py export_test.py queue_test.py)
halyard_add_pytest(cpu cpu://0,0
  FILES ${everywhere} cycle_test.py ending_test.py interpreter_test.py refusal_test.py)
halyard_add_pytest(surface cpu FILES surface_test.py)

if(HALYARD_TEST_VULKAN)
  halyard_add_pytest(vulkan vulkan://0,0 FILES ${everywhere})
endif()

if(TARGET halyard_cuda AND HALYARD_KERNEL_CLANG)
  set(simulator $<TARGET_FILE:halyard_sim> cuda)
  halyard_add_pytest(cuda cuda://0,1 FILES ${everywhere} LAUNCHER ${simulator} --gpus 2 --)
  set(where DRIVERS cuda SIMULATOR ${simulator})
  halyard_test_triton(../examples/triton_softmax.py sm_80 ${where})
  halyard_test_triton(triton_products.py sm_80 ${where})
  halyard_test_triton(triton_products.py sm_120 ${where} LABELS vendors)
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
  set(where DRIVERS ${amd_drivers} SIMULATOR ${HALYARD_SIM_AMD})
  halyard_test_triton(../examples/triton_softmax.py gfx942 ${where})
  halyard_test_triton(triton_products.py gfx942 ${where})
  halyard_test_triton(triton_products.py gfx908 ${where} LABELS vendors)
  halyard_test_triton(triton_products.py gfx90a ${where} LABELS vendors)
endif()
