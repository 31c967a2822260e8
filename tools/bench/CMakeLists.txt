include(${PROJECT_SOURCE_DIR}/third_party/bench.cmake)

halyard_add_kernels(bench_kernels SOURCES kernels/add.cc GLSL_SOURCES kernels/add.comp)

halyard_add_library(halyard_bench_rows
  SOURCES measure.cc process.cc rows.cc workload.cc
  PUBLIC halyard_tools_common
  PRIVATE absl::cleanup)

halyard_add_library(halyard_bench_baselines
  SOURCES baselines/baselines.cc baselines/openmp.cc
  PUBLIC halyard_bench_rows
  PRIVATE OpenMP::OpenMP_CXX)
# As halyard_add_kernels() compiles the kernel.
target_compile_options(halyard_bench_baselines PRIVATE -O3)

if(HALYARD_DRIVER_VULKAN)
  foreach(shader vulkan_direct vulkan_replayed vulkan_single)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/baselines/${shader}.comp)
    set(words ${CMAKE_CURRENT_BINARY_DIR}/${shader}.inc)
    add_custom_command(OUTPUT ${words}
      COMMAND ${HALYARD_GLSLC} -O --target-env=vulkan1.2 -mfmt=num -I ${CMAKE_CURRENT_SOURCE_DIR}
              -I ${PROJECT_SOURCE_DIR}/device_libs/include -MD -MF ${words}.d -o ${words} ${source}
      DEPENDS ${source} DEPFILE ${words}.d VERBATIM)
    target_sources(halyard_bench_baselines PRIVATE ${words})
  endforeach()
  target_sources(halyard_bench_baselines PRIVATE baselines/vulkan.cc baselines/vulkan_context.cc)
  target_compile_definitions(halyard_bench_baselines PRIVATE HALYARD_BENCH_VULKAN)
  # Vulkan's structures are meant to be zero but for the fields that are named.
  target_compile_options(halyard_bench_baselines PRIVATE -Wno-missing-field-initializers)
  target_include_directories(halyard_bench_baselines SYSTEM PRIVATE
    ${HALYARD_VOLK_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(halyard_bench_baselines PRIVATE ${CMAKE_DL_LIBS})
endif()

if(TARGET halyard_cuda_headers AND HALYARD_KERNEL_CLANG)
  set(HALYARD_PTX_TARGETS sm_50) # Which every card can compile.
  set(work ${CMAKE_CURRENT_BINARY_DIR}/cuda_kernels_files)
  file(MAKE_DIRECTORY ${work})
  halyard_internal_add_ptx(${work} "kernels/add.cc;kernels/cuda_replayed.cc" "" cuda_ptx unused)
  set(literal ${work}/cuda_kernels.inc)
  add_custom_command(OUTPUT ${literal}
    COMMAND sed -e [[1iR"ptx(]] -e [[$a)ptx"]] ${cuda_ptx} > ${literal}
    DEPENDS ${cuda_ptx} VERBATIM)
  target_sources(halyard_bench_baselines PRIVATE
    baselines/cuda.cc baselines/cuda_context.cc ${literal})
  target_compile_definitions(halyard_bench_baselines PRIVATE HALYARD_BENCH_CUDA)
  target_include_directories(halyard_bench_baselines SYSTEM PRIVATE ${work})
  target_link_libraries(halyard_bench_baselines PRIVATE halyard_cuda_headers ${CMAKE_DL_LIBS})
endif()

halyard_add_program(halyard-bench
  SOURCES halyard_runner.cc main.cc
  LIBRARIES bench_kernels halyard_bench_baselines)

halyard_add_test(halyard_bench_test SOURCES measure_test.cc LIBRARIES halyard_bench_baselines)

# Not for the sanitizers: ThreadSanitizer cannot see OpenMP's barriers.
set(environment HALYARD_BENCH=$<TARGET_FILE:halyard-bench>)
halyard_add_python_test(bench bench_test DEVICE cpu ENVIRONMENT ${environment})
if(HALYARD_DRIVER_VULKAN)
  halyard_add_python_test(bench bench_test DEVICE vulkan ENVIRONMENT ${environment})
endif()
if(cuda_ptx)
  halyard_add_python_test(bench bench_test DEVICE cuda
    ENVIRONMENT ${environment} HALYARD_SIM=$<TARGET_FILE:halyard_sim>)
endif()
