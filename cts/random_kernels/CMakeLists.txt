# Random kernels, which compare.py compiles with `halyard compile` and runs through the Python
# package. It reads from settings.json where those are, and which devices there are beside the CPU.

if(NOT TARGET halyard_python OR HALYARD_SANITIZE)
  return()
endif()

include(${PROJECT_SOURCE_DIR}/third_party/python.cmake)
set(devices)

# halyard_add_random_device(<name> <target to compile for> <uri> <launcher's word>...)
function(halyard_add_random_device)
  list(JOIN ARGV [[", "]] words)
  set(devices ${devices} "\"${words}\"" PARENT_SCOPE)
endfunction()

if(HALYARD_TEST_VULKAN)
  # Lavapipe takes far longer to optimize a kernel's machine code than to run it.
  set(plain ${CMAKE_COMMAND} -E env GALLIVM_PERF=nopt)
  halyard_add_random_device(vulkan vulkan vulkan ${HALYARD_ON_LAVAPIPE} ${plain})
  if(HALYARD_ON_NEW_LAVAPIPE)
    halyard_add_random_device(vulkan-new vulkan vulkan ${HALYARD_ON_NEW_LAVAPIPE} ${plain})
  endif()
endif()
if(TARGET halyard_cuda AND HALYARD_KERNEL_CLANG)
  halyard_add_random_device(cuda sm_80 cuda $<TARGET_FILE:halyard_sim> cuda --)
endif()
get_property(amd_clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
foreach(driver amdgpu hip)
  if(TARGET halyard_${driver} AND amd_clang AND HALYARD_SIM_AMD)
    halyard_add_random_device(${driver} gfx90a ${driver} ${HALYARD_SIM_AMD} --)
  endif()
endforeach()

list(TRANSFORM devices REPLACE ".+" "[\\0]")
list(JOIN devices ", " devices)
file(GENERATE OUTPUT settings.json CONTENT "{
  \"halyard\": \"${PROJECT_BINARY_DIR}/bin/halyard\",
  \"python\": \"${Python_EXECUTABLE}\",
  \"package\": \"${PROJECT_BINARY_DIR}/python\",
  \"devices\": [${devices}]
}
")

set(compare
  ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/compare.py --build ${PROJECT_BINARY_DIR})
add_test(NAME random_kernels COMMAND ${compare} --count 200 --size 16 --jobs 1)
add_test(NAME random_kernels_long COMMAND ${compare} --seed 201 --count 300 --size 80)
set_tests_properties(random_kernels PROPERTIES TIMEOUT 1200)
set_tests_properties(random_kernels_long PROPERTIES LABELS long TIMEOUT 3600)
