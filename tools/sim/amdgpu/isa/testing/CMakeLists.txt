halyard_add_library(halyard_sim_isa_machine SOURCES machine.cc PUBLIC halyard_sim_isa)
target_include_directories(halyard_sim_isa_machine PRIVATE ${PROJECT_SOURCE_DIR}/hal/include)

# The interpreter's tests, whose cases are beside the code that they test, and what they run.

halyard_internal_find_amdgpu_clang()
get_property(clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
if(NOT clang)
  return()
endif()
set(built ${CMAKE_CURRENT_BINARY_DIR})
set(sources
  ../instructions/examples_test.cc ../instructions/matrix_test.cc ../rules_test.cc ../stock_test.cc)

function(sim_isa_compile output source)
  add_custom_command(OUTPUT ${output}
    COMMAND ${ARGN} -o ${output} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    DEPENDS ${source} names.h operations.h ../../../testing/functions.h VERBATIM)
  set(sources ${sources} ${built}/${output} PARENT_SCOPE)
endfunction()

set(assemble ${clang} --target=amdgcn-amd-amdhsa -nostdlib)
foreach(target gfx90a gfx942 gfx950)
  sim_isa_compile(right-${target}.co rules.s ${assemble} -mcpu=${target} -Wa,-defsym,RIGHT=1)
  sim_isa_compile(wrong-${target}.co rules.s ${assemble} -mcpu=${target} -Wa,-defsym,RIGHT=0)
endforeach()
foreach(target gfx90a gfx950)
  sim_isa_compile(examples-${target}.co examples.s ${assemble} -mcpu=${target})
endforeach()
foreach(target gfx908 gfx90a gfx942 gfx950)
  sim_isa_compile(matrix-${target}.co matrix.s ${assemble} -mcpu=${target})
endforeach()

set(hip ${clang} -x hip -c -std=c++20 -ffp-contract=off -nogpuinc -nogpulib
  -I ${PROJECT_SOURCE_DIR})
set(device ${hip} --offload-device-only --no-gpu-bundle-output -mcode-object-version=6)
sim_isa_compile(stock-host.o stock.hip ${hip} --offload-host-only -O1 -fPIC)
sim_isa_compile(stock-gfx90a.co stock.hip ${device} --offload-arch=gfx90a -O3)
sim_isa_compile(stock-gfx90a-unoptimized.co stock.hip ${device} --offload-arch=gfx90a -O0)
sim_isa_compile(stock-gfx9-generic.co stock.hip ${device} --offload-arch=gfx9-generic -O3)
sim_isa_compile(stock-gfx950.co stock.hip ${device} --offload-arch=gfx950 -O3)
sim_isa_compile(stock-gfx942.co stock.hip ${device} --offload-arch=gfx942 -O3
  -mllvm -amdgpu-kernarg-preload-count=4 -mllvm -amdgpu-atomic-optimizer-strategy=DPP)

file(REAL_PATH ${clang} clang_file)
cmake_path(GET clang_file PARENT_PATH llvm_programs)
find_program(HALYARD_LLVM_MC llvm-mc HINTS ${llvm_programs} NO_DEFAULT_PATH)
if(HALYARD_LLVM_MC)
  list(APPEND sources ../decoder_test.cc)
else()
  message(STATUS "Halyard: the gfx9 decoder is not compared with LLVM's: clang has no llvm-mc")
endif()

halyard_add_test(sim_isa_test SOURCES ${sources} LIBRARIES halyard_sim_isa_machine LABELS sanitize)
target_compile_definitions(sim_isa_test
  PRIVATE SIM_BUILT_FOLDER="${built}" SIM_LLVM_MC="${HALYARD_LLVM_MC}")
set_target_properties(sim_isa_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
