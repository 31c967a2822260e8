# The cuda driver's tests. They and the conformance suite run on the stand-in libcuda.so.1.

# Each file in the folder `stock` of the build folder is what nvcc writes with those options.
function(halyard_add_stock_file name source)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/stock/${name})
  add_custom_command(OUTPUT ${file}
    COMMAND ${HALYARD_NVCC} ${ARGN} -o ${file} ${source} DEPENDS ${source} VERBATIM)
  target_sources(halyard_cuda_test PRIVATE ${file})
endfunction()

function(halyard_add_stock_tests)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/stock)
  set(sources ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  file(MAKE_DIRECTORY ${folder})
  halyard_add_stock_file(stock.ptx ${sources}/stock.cu -ptx -arch=compute_75)
  halyard_add_stock_file(required_size.cubin ${sources}/required_size.ptx -cubin -arch=sm_80)
  foreach(target sm_80 sm_90a sm_120)
    halyard_add_stock_file(${target}.cubin ${folder}/stock.ptx -cubin -arch=${target})
  endforeach()
  foreach(mode none speed size)
    halyard_add_stock_file(${mode}.fatbin ${sources}/stock.cu -fatbin --compress-mode=${mode}
      -Xfatbin=-compress-all -gencode=arch=compute_90a,code=sm_90a
      -gencode=arch=compute_75,code=compute_75)
  endforeach()
  halyard_add_stock_file(grids.fatbin ${sources}/grids.cu -fatbin -arch=sm_90)
  halyard_add_stock_file(stock.host ${sources}/stock.cu -c -arch=sm_80)
  halyard_add_stock_file(rdc.fatbin ${sources}/stock.cu -fatbin -rdc=true -arch=sm_80)
  halyard_add_stock_file(rdc_cubin.fatbin ${folder}/stock.ptx -fatbin -rdc=true
    -gencode=arch=compute_80,code=sm_80)
  target_sources(halyard_cuda_test PRIVATE stock_grids_test.cc stock_test.cc)
  target_compile_definitions(halyard_cuda_test PRIVATE HALYARD_STOCK_FOLDER="${folder}")
endfunction()

# Called once every folder has declared its kernels.
function(halyard_add_ptxas_test)
  get_property(files GLOBAL PROPERTY HALYARD_PTX_FILES)
  add_test(NAME cuda_ptxas COMMAND ${Python3_EXECUTABLE}
    ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ptxas_test.py ${HALYARD_PTXAS} ${files})
endfunction()

if(HALYARD_PTXAS)
  set_property(GLOBAL APPEND PROPERTY HALYARD_PTX_FILES ${builtins})
  cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL halyard_add_ptxas_test)
endif()

if(NOT HALYARD_KERNEL_CLANG)
  message(STATUS "Halyard: the cuda driver's tests are left out, since their kernels get no PTX.")
  return()
endif()

halyard_add_stream_test(halyard_cuda_test
  calls_test.cc
  commands_test.cc
  driver_test.cc
  executable_test.cc
  features_test.cc
  formats/cubin_test.cc
  formats/fatbin_test.cc
  formats/ptx_parts_test.cc
  formats/ptx_test.cc
  formats/targets_test.cc
  host_import_test.cc
  launch_test.cc
  library_test.cc
  loss_test.cc
  ptx_loader_test.cc
  scope_test.cc
  testing/fixture.cc
  testing/images.cc
  waiting_test.cc)
target_link_libraries(halyard_cuda_test PRIVATE halyard_cuda_headers)
target_compile_definitions(halyard_cuda_test PRIVATE
  HALYARD_CONSTANTS_FILE="${CMAKE_CURRENT_LIST_DIR}/constants.ptx")

if(HALYARD_NVCC)
  execute_process(COMMAND ${HALYARD_NVCC} --list-gpu-code OUTPUT_VARIABLE nvcc_targets)
endif()
if(nvcc_targets MATCHES sm_120)
  halyard_add_stock_tests()
else()
  message(STATUS "Halyard: the tests of nvcc's output are left out; they need nvcc 12.8 or later.")
endif()

set(stub ${HALYARD_CUDA_INCLUDE_DIR}/../lib64/stubs/libcuda.so)
if(EXISTS ${stub})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/stub)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${stub} ${folder}/libcuda.so.1 SYMBOLIC)
  target_compile_definitions(halyard_cuda_test PRIVATE HALYARD_STUB_FOLDER="${folder}")
endif()

if(EXISTS "${HALYARD_REAL_LIBCUDA}")
  halyard_add_test(cuda_symbols_test SOURCES symbols_test.cc LABELS vendors
    LIBRARIES halyard_cuda_headers halyard_driver_common halyard_driver_contract ${CMAKE_DL_LIBS})
  target_compile_definitions(cuda_symbols_test PRIVATE LIBCUDA="${HALYARD_REAL_LIBCUDA}")
endif()

set(simulated halyard_sim cuda --gpus 2 --)
halyard_add_cts_run(halyard_cuda_test cuda://0 PROGRAM halyard_cuda_test LAUNCHER ${simulated}
  LABELS sanitize)
halyard_add_cts_run(cts_cuda cuda://0,1 DRIVER_ONLY LAUNCHER ${simulated})
halyard_add_cts_run(cts_cuda_unload cuda://0 PROGRAM halyard-cts-unload LAUNCHER ${simulated})
halyard_add_cts_run(cts_cuda_12_second_gpu cuda://1,0?wait=block
  LAUNCHER halyard_sim cuda --driver-version 12.0 --target sm_90 --gpus 2 --seed 2 --
  SUITES Close CommandBuffer Import Model Multi Order Overlap Slot Thread LABELS sanitize)

set(launch_suites Cluster Cooperative InnerRef Overlap RecordedNative)
set(hopper halyard_sim cuda --target sm_90 --)
halyard_add_cts_run(cts_cuda_hopper cuda://0 LAUNCHER ${hopper} SUITES ${launch_suites}
  LABELS sanitize)
halyard_add_cts_run(cts_cuda_hopper_layered "cuda://0?check=1&trace=/dev/null" LAUNCHER ${hopper}
  SUITES ${launch_suites})
halyard_add_cts_run(cts_cuda_hopper_captured cuda://0?capture=/dev/null LAUNCHER ${hopper}
  SUITES ${launch_suites})
halyard_add_cts_run(cts_cuda_hopper_switched_off
  "cuda://0?overlap=0&signal_words=0&table_graphs=0&graph_uploads=0&copy_nodes=0&native_capture=0"
  LAUNCHER ${hopper} SUITES ${launch_suites} CommandBuffer Order)
