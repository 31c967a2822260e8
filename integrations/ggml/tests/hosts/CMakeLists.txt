# Tests that run the hosts' own programs. Those on conda-forge's llama.cpp are in the gate, and those
# on Debian's packages, which move, are the stage `ggml`.

if(HALYARD_SANITIZE)
  return()  # The hosts are built without sanitizers, so they cannot load such a backend.
endif()

# ggml_add_host_test(<name> <uri> <script> [<argument>...] [UNDER <launcher>...])
#
# Tests the backend `backend` with the programs in `programs`, and labels the test with `label`.
function(ggml_add_host_test name uri script)
  cmake_parse_arguments(arg "" "" UNDER ${ARGN})
  add_test(NAME ${name}
    COMMAND ${arg_UNDER} ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}
            ${arg_UNPARSED_ARGUMENTS})
  set(environment
    PYTHONPATH=${PROJECT_SOURCE_DIR}/integrations/ggml/tools
    HALYARD_GGML_PROGRAMS=${programs}
    HALYARD_GGML_BACKEND=$<TARGET_FILE:${backend}>
    HALYARD_GGML_MODULES=${CMAKE_CURRENT_BINARY_DIR}
    HALYARD_GGML_URI=${uri})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${environment}" LABELS "${label}" TIMEOUT 3600)
endfunction()

add_library(ggml_flush_log MODULE flush_log.cc)
add_library(ggml_other_release MODULE other_release.cc)

set(pinned ggml-halyard-0.12)
if(HALYARD_GGML_CONDA_DIR AND TARGET ${pinned})
  set(backend ${pinned})
  set(programs ${HALYARD_GGML_CONDA_DIR}/bin)
  set(label "")
  ggml_add_host_test(ggml_refusal_test cpu refusal_test.py)
  ggml_add_host_test(ggml_architectures_cpu_test cpu architectures_test.py
    ArchitectureTest LlamaTest)
  if(HALYARD_TEST_VULKAN)
    ggml_add_host_test(ggml_llama_vulkan_test vulkan architectures_test.py LlamaTest
      UNDER ${HALYARD_ON_LAVAPIPE})
  endif()
endif()

set(backend ggml-halyard-0.27)
if(NOT HALYARD_GGML_DEBIAN_DIR OR NOT TARGET ${backend})
  return()
endif()
set(programs ${HALYARD_GGML_DEBIAN_DIR}/bin)
set(label ggml)

ggml_add_host_test(ggml_debian_refusal_test cpu refusal_test.py)
if(TARGET ${pinned})
  set_property(TEST ggml_debian_refusal_test APPEND PROPERTY
    ENVIRONMENT HALYARD_GGML_OTHER_BACKEND=$<TARGET_FILE:${pinned}>)
endif()

# Everything, on a device that really computes.
function(ggml_add_device_tests uri)
  foreach(name architectures default_model whisper)
    ggml_add_host_test(ggml_debian_${name}_${uri}_test ${uri} ${name}_test.py UNDER ${ARGN})
  endforeach()
  ggml_add_host_test(ggml_debian_ops_${uri}_test ${uri} ops_test.py -k every_case UNDER ${ARGN})
endfunction()

# A sample of the ops and one architecture, on a device that is slow.
function(ggml_add_sample_tests name uri)
  ggml_add_host_test(ggml_debian_ops_${name}_test ${uri} ops_test.py -k sample UNDER ${ARGN})
  ggml_add_host_test(ggml_debian_llama_${name}_test ${uri} architectures_test.py LlamaTest
    UNDER ${ARGN})
endfunction()

ggml_add_device_tests(cpu)
if(HALYARD_TEST_VULKAN)
  ggml_add_device_tests(vulkan ${HALYARD_ON_LAVAPIPE})
  if(HALYARD_ON_NEW_LAVAPIPE)
    ggml_add_sample_tests(vulkan_matrices vulkan ${HALYARD_ON_NEW_LAVAPIPE})
  endif()
endif()
if(TARGET halyard_sim AND TARGET halyard_cuda)
  ggml_add_sample_tests(cuda cuda $<TARGET_FILE:halyard_sim> cuda --target sm_90 --)
endif()
foreach(driver amdgpu hip)
  if(HALYARD_SIM_AMD AND TARGET halyard_${driver})
    ggml_add_sample_tests(${driver} ${driver} ${HALYARD_SIM_AMD} --)
  endif()
endforeach()
