# The stand-in's tests, whose cases are beside the code that they test, and the images that they load.

set(built ${CMAKE_CURRENT_BINARY_DIR})
set(cases
  ../api/context_test.cc ../api/launch_test.cc ../api/memory_test.cc ../api/peer_test.cc
  ../api/stream_test.cc ../ptx/instructions/async_copy_test.cc
  ../ptx/instructions/instructions_test.cc ../ptx/instructions/matrix_test.cc ../ptx/parser_test.cc)
set(libraries halyard_sim_cuda)

halyard_add_kernels(sim_portable_kernels SOURCES portable.cc NO_TRANSLATION AMDGPU_TARGETS)
if(HALYARD_KERNEL_CLANG)
  list(APPEND cases ../ptx/portable_test.cc)
  list(APPEND libraries halyard sim_portable_kernels)
endif()

function(sim_add_nvcc_output output source)
  add_custom_command(OUTPUT ${output}
    COMMAND ${HALYARD_NVCC} ${ARGN} -o ${output} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    DEPENDS ${source} ../../testing/functions.h math_functions.h VERBATIM)
  set(cases ${cases} ${built}/${output} PARENT_SCOPE)
endfunction()

if(HALYARD_NVCC)
  sim_add_nvcc_output(optimized.ptx stock.cu -ptx -arch=sm_80 -std=c++20 -lineinfo)
  sim_add_nvcc_output(debug.ptx stock.cu -ptx -arch=sm_80 -std=c++20 -G)
  foreach(mode none speed size)
    sim_add_nvcc_output(${mode}.fatbin tiny.ptx -fatbin -arch=sm_80 --compress-mode=${mode})
  endforeach()
  foreach(target sm_80 sm_90)
    sim_add_nvcc_output(${target}.cubin tiny.ptx -cubin -arch=${target})
  endforeach()
  list(APPEND cases ../ptx/nvcc_test.cc)
endif()

halyard_add_test(sim_cuda_test SOURCES fixture.cc ${cases} LIBRARIES ${libraries} LABELS sanitize)
target_compile_definitions(sim_cuda_test PRIVATE SIM_BUILT_FOLDER="${built}")
target_compile_options(sim_cuda_test PRIVATE -O0)
set_target_properties(sim_cuda_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set(environment
  LD_LIBRARY_PATH=$<TARGET_FILE_DIR:halyard_sim_cuda> HALYARD_SIM_GPUS=2 CUDA_VISIBLE_DEVICES=0,1)
set_tests_properties(sim_cuda_test PROPERTIES ENVIRONMENT "${environment};GTEST_FILTER=-Sm120*")
add_test(NAME sim_cuda_sm_120_test COMMAND sim_cuda_test --gtest_brief=1 --gtest_filter=Sm120*)
set_tests_properties(sim_cuda_sm_120_test PROPERTIES
  ENVIRONMENT "${environment};HALYARD_SIM_TARGET=sm_120" LABELS sanitize)

# Python cannot open a library that was built with a sanitizer.
if(NOT HALYARD_SANITIZE)
  add_test(NAME sim_cuda_launcher_test COMMAND ${Python3_EXECUTABLE}
    ${CMAKE_CURRENT_SOURCE_DIR}/../launcher_test.py $<TARGET_FILE:halyard_sim>)
endif()
