include(${PROJECT_SOURCE_DIR}/third_party/bench.cmake)

halyard_add_kernels(bench_kernels SOURCES kernels/add.cc GLSL_SOURCES kernels/add.comp)
halyard_add_kernels(bench_stock_kernels GLSL_SOURCES baselines/vulkan_direct.comp)
halyard_add_kernels(bench_matmul_kernels SOURCES kernels/matmul.cc)
halyard_add_kernels(bench_layer_kernels SOURCES kernels/layer.cc AMDGPU_TARGETS NO_TRANSLATION)
halyard_add_kernels(bench_sum_kernels HOST_SOURCES kernels/sum.cc)

halyard_add_kernels(bench_one_source_kernels SOURCES kernels/one_source/portable.cc)
set(glsl matvec_f16 matvec_q4 rms_norm scale_add softmax)
list(TRANSFORM glsl REPLACE ".+" "kernels/one_source/\\0.comp")
# As one of the SOURCES, the baseline has the same compiler and instruction sets as the other side.
# Unless told otherwise, Highway uses AVX2 only together with instructions for cryptography.
halyard_add_kernels(bench_tuned_kernels
  SOURCES kernels/one_source/highway.cc PTX_TARGETS AMDGPU_TARGETS NO_TRANSLATION
  INCLUDE_DIRECTORIES ${highway_INCLUDE_DIRS} HOST_LIBRARIES PkgConfig::highway
  DEFINITIONS HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES GLSL_SOURCES ${glsl})

halyard_add_library(halyard_bench_measure
  SOURCES kernel_library.cc measure.cc process.cc workload.cc
  PUBLIC halyard_tools_common
  PRIVATE absl::cleanup PkgConfig::halyard_md PkgConfig::halyard_zstd ZLIB::ZLIB)

halyard_add_library(halyard_bench_baselines
  SOURCES baselines/baselines.cc baselines/openmp.cc
  PUBLIC halyard_bench_measure
  PRIVATE bench_kernels halyard_driver_contract OpenMP::OpenMP_CXX PkgConfig::halyard_zstd
          ZLIB::ZLIB ${CMAKE_DL_LIBS})
# As halyard_add_kernels() compiles the kernel.
target_compile_options(halyard_bench_baselines PRIVATE -O3)
# The vendors' structures are meant to be zero but for the fields that are named.
target_compile_options(halyard_bench_baselines PRIVATE -Wno-missing-field-initializers)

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
  target_sources(halyard_bench_baselines PRIVATE
    baselines/vulkan.cc baselines/vulkan_context.cc baselines/vulkan_loader.cc)
  target_compile_definitions(halyard_bench_baselines PRIVATE HALYARD_BENCH_VULKAN)
  target_include_directories(halyard_bench_baselines SYSTEM PRIVATE
    ${HALYARD_VOLK_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
endif()

function(halyard_add_baseline name driver headers)
  if(TARGET halyard_${driver})
    target_sources(halyard_bench_baselines PRIVATE ${ARGN})
    target_compile_definitions(halyard_bench_baselines PRIVATE HALYARD_BENCH_${name})
    target_link_libraries(halyard_bench_baselines PRIVATE ${headers})
  endif()
endfunction()

halyard_add_baseline(AQL amdgpu halyard_hsa_headers baselines/aql.cc baselines/hsa_context.cc)
halyard_add_baseline(CUDA cuda halyard_cuda_headers baselines/cuda.cc)
halyard_add_baseline(HIP hip halyard_hip_headers baselines/hip.cc)

halyard_add_library(halyard_bench_shapes
  SOURCES
    scaling/buffers.cc scaling/commands.cc scaling/held.cc scaling/marks.cc scaling/semaphores.cc
  PUBLIC halyard_bench_measure
  PRIVATE bench_kernels)
set_target_properties(halyard_bench_shapes PROPERTIES UNITY_BUILD ON)

set(rows
  rows/async_copy.cc rows/file_read.cc rows/load.cc rows/memory_read.cc rows/one_source.cc
  rows/overhead.cc rows/overlapped.cc rows/plan.cc rows/scaling.cc rows/scheduling.cc)
halyard_add_program(halyard-bench
  SOURCES c_runner.cc halyard_runner.cc main.cc ${rows}
  LIBRARIES
    absl::cleanup bench_kernels bench_matmul_kernels bench_one_source_kernels bench_stock_kernels
    bench_sum_kernels bench_tuned_kernels halyard_bench_baselines halyard_bench_shapes halyard_c
    bench_layer_kernels halyard_kernel_headers halyard_plan_graphs)
set_source_files_properties(c_runner.cc PROPERTIES COMPILE_OPTIONS -Wno-missing-field-initializers)
set_source_files_properties(${rows} PROPERTIES UNITY_GROUP rows)
set_target_properties(halyard-bench PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

halyard_add_test(halyard_bench_test
  SOURCES measure_test.cc scaling/scaling_test.cc
  LIBRARIES halyard_bench_baselines halyard_bench_shapes)

# Not for the sanitizers: ThreadSanitizer cannot see OpenMP's barriers.
function(halyard_test_bench driver)
  halyard_add_python_test(bench bench_test DEVICE ${driver} LAUNCHER ${ARGN}
    ENVIRONMENT HALYARD_BENCH=$<TARGET_FILE:halyard-bench>)
endfunction()

halyard_test_bench(cpu)
if(HALYARD_DRIVER_VULKAN)
  halyard_test_bench(vulkan)
endif()
if(TARGET halyard_cuda AND HALYARD_KERNEL_CLANG)
  halyard_test_bench(cuda $<TARGET_FILE:halyard_sim> cuda --gpus 2 --)
endif()
get_property(amdgpu_clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
foreach(driver amdgpu hip)
  if(TARGET halyard_${driver} AND amdgpu_clang AND HALYARD_SIM_AMD AND HALYARD_SIM_ROCM_DIR)
    halyard_test_bench(${driver} ${HALYARD_SIM_AMD} --gpus 2 --target gfx90a,gfx942 --)
  endif()
endforeach()

if(HALYARD_SIM_RADV AND TARGET halyard-spirv)
  foreach(card navi21 navi31 gfx1150)
    halyard_add_python_test(bench_registers_${card} registers_test DEVICE vulkan LABELS radv
      LAUNCHER ${HALYARD_SIM_RADV} --target ${card} --
      ENVIRONMENT HALYARD_KERNEL_STATS=$<TARGET_FILE:halyard_kernel_stats>
                  HALYARD_TRANSLATED=$<TARGET_PROPERTY:bench_one_source_kernels,HALYARD_BUNDLE>
                  HALYARD_GLSL=$<TARGET_PROPERTY:bench_tuned_kernels,HALYARD_BUNDLE>)
  endforeach()
endif()
