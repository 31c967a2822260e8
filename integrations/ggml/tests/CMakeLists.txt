# ggml_test computes small graphs on the backend and on the pinned host's own CPU backend.

# The host's folder has libraries that must not replace the system's, so the program gets only these.
set(host_libraries ${CMAKE_CURRENT_BINARY_DIR}/host)
file(MAKE_DIRECTORY ${host_libraries})
foreach(name libggml-base.so.0 libggml-cpu.so.0)
  file(CREATE_LINK ${HALYARD_GGML_CONDA_DIR}/lib/${name} ${host_libraries}/${name} SYMBOLIC)
endforeach()

add_executable(ggml_test backend_test.cc fusion_test.cc op_test.cc ${tests})
target_link_libraries(ggml_test PRIVATE
  ggml-halyard-0.12-headers halyard::halyard GTest::gmock_main ${CMAKE_DL_LIBS}
  ${host_libraries}/libggml-base.so.0 ${host_libraries}/libggml-cpu.so.0)
target_compile_definitions(ggml_test PRIVATE HALYARD_GGML_BACKEND="$<TARGET_FILE:ggml-halyard-0.12>")
add_dependencies(ggml_test ggml-halyard-0.12)
halyard_set_options(ggml_test)
target_compile_options(ggml_test PRIVATE -O0)

# ggml_add_op_test(<name> <URIs> [<launcher's word>...])
function(ggml_add_op_test name uri)
  add_test(NAME ggml_${name}_test COMMAND ${ARGN} $<TARGET_FILE:ggml_test> --gtest_brief=1)
  set_tests_properties(ggml_${name}_test PROPERTIES
    ENVIRONMENT GGML_HALYARD_DEVICES=${uri} TIMEOUT 600)
endfunction()

ggml_add_op_test(cpu cpu://0,0)
ggml_add_op_test(checked cpu?check=1&target=${CMAKE_SYSTEM_PROCESSOR})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  ggml_add_op_test(avx2 cpu?target=x86_64-avx2)
  set_tests_properties(ggml_avx2_test PROPERTIES SKIP_REGULAR_EXPRESSION "this processor takes")
endif()
if(HALYARD_TEST_VULKAN)
  ggml_add_op_test(vulkan vulkan)
  if(HALYARD_ON_NEW_LAVAPIPE)
    ggml_add_op_test(vulkan_new vulkan ${HALYARD_ON_NEW_LAVAPIPE})
    # Lavapipe takes too long to compile the kernels on matrix units for the gate to have them.
    ggml_add_op_test(vulkan_units vulkan
      env GGML_HALYARD_MATRIX_UNITS=1 ${HALYARD_ON_NEW_LAVAPIPE})
    set_tests_properties(ggml_vulkan_units_test PROPERTIES LABELS ggml)
  endif()
endif()
if(TARGET halyard_sim AND TARGET halyard_cuda)
  ggml_add_op_test(cuda cuda halyard_sim cuda --)
  ggml_add_op_test(overlapped cuda halyard_sim cuda --target sm_90 --)
endif()
if(HALYARD_SIM_AMD AND TARGET halyard_amdgpu)
  ggml_add_op_test(amdgpu amdgpu ${HALYARD_SIM_AMD} --)
endif()
