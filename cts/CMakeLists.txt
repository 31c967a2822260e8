# The oldest simulated card is an sm_75, which runs the code for sm_50 only if it has no better.
list(TRANSFORM HALYARD_PTX_TARGETS REPLACE "^cuda$" "sm_50;sm_80")

halyard_add_kernels(cts_portable_kernels SOURCES kernels/portable.cc)
halyard_add_kernels(cts_sized_kernels SOURCES kernels/sized.cc GLSL_SOURCES kernels/number.comp)
halyard_add_kernels(cts_inference_kernels SOURCES kernels/no_globals.cc)
halyard_add_kernels(cts_host_kernels HOST_SOURCES kernels/host.cc)
halyard_add_kernels(cts_spirv_kernels GLSL_SOURCES
  kernels/stock/descriptors.comp kernels/stock/pushed.comp kernels/stock/specialized.comp)

halyard_add_library(cts_runner SOURCES support/runner.cc
  PUBLIC GTest::gtest absl::function_ref absl::status absl::time PRIVATE absl::strings CLI11::CLI11)
target_include_directories(cts_runner PUBLIC ${PROJECT_SOURCE_DIR})

halyard_add_library(cts_support
  SOURCES support/bundle.cc support/check.cc support/data.cc support/fixture.cc support/heap.cc
  PUBLIC cts_portable_kernels cts_runner halyard absl::strings absl::time
  PRIVATE PkgConfig::halyard_md PkgConfig::halyard_zstd ZLIB::ZLIB)
set_target_properties(cts_support PROPERTIES UNITY_BUILD ON)
foreach(operator _Znwm _Znam)
  target_link_options(cts_support INTERFACE LINKER:--wrap=${operator}
    LINKER:--wrap=${operator}St11align_val_t LINKER:--wrap=${operator}RKSt9nothrow_t)
endforeach()
target_link_options(cts_support INTERFACE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/support/heap.map)

set(cases
  across argument buffer bundle cache call cancellation close command_buffer declaration dispatch
  download_async executable failure file fork global heap host_object import indirect inference
  label lifetime memory multi native order process queue_allocation queue_options refusal semaphore
  size slot spirv staging thread timestamp transfer uri writes)
list(TRANSFORM cases REPLACE ".+" "cases/\\0_test.cc")
list(APPEND cases main.cc)
set(case_libraries
  cts_host_kernels cts_inference_kernels cts_launch_kernels cts_sized_kernels cts_spirv_kernels
  cts_support rapidcheck)
halyard_add_program(halyard-cts SOURCES ${cases} LIBRARIES ${case_libraries})

add_subdirectory(cases/async_copy)
add_subdirectory(cases/capture)
add_subdirectory(cases/check)
add_subdirectory(cases/features)
add_subdirectory(cases/forms)
add_subdirectory(cases/glsl)
add_subdirectory(cases/kernel_library)
add_subdirectory(cases/language)
add_subdirectory(cases/launch)
add_subdirectory(cases/matrix)
add_subdirectory(cases/plan)
add_subdirectory(cases/trace)
add_subdirectory(faults)
add_subdirectory(model)
add_subdirectory(mutants)

# Parsing the headers is most of what one file costs, so files are compiled in batches.
set_target_properties(halyard-cts PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 11)

# Never built: it gives each file an entry in compile_commands.json, for editors and clang-tidy.
halyard_add_library(cts_separate_cases SOURCES ${cases} PRIVATE ${case_libraries})
set_target_properties(cts_separate_cases PROPERTIES EXCLUDE_FROM_ALL ON)

add_library(halyard-cts-module MODULE cases/unload/module.cc)
target_link_libraries(halyard-cts-module PRIVATE cts_portable_kernels halyard)
target_link_options(halyard-cts-module PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/cases/unload/module.map)
set_target_properties(halyard-cts-module PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
halyard_set_options(halyard-cts-module)
halyard_add_program(halyard-cts-unload SOURCES cases/unload/main.cc LIBRARIES cts_runner ${CMAKE_DL_LIBS})
add_dependencies(halyard-cts-unload halyard-cts-module)

# Optimizing the cases would take longer than running them. The long loops are in cts_support.
foreach(target cts_runner halyard-cts halyard-cts-module halyard-cts-unload)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
target_compile_options(cts_support PRIVATE -O1)

halyard_add_cts_run(cts_cpu cpu THOROUGH LABELS sanitize)
halyard_add_cts_run(cts_cpu_two cpu://0,0 DRIVER_ONLY)
halyard_add_cts_run(cts_cpu_captured cpu://0,0?capture=/dev/null)
halyard_add_cts_run(cts_cpu_launch_layered "cpu?check=1&trace=/dev/null"
  SUITES Cooperative InnerRef Overlap RecordedNative)
halyard_add_cts_run(cts_cpu_unload cpu PROGRAM halyard-cts-unload THOROUGH)
foreach(policy spin block)
  halyard_add_cts_run(cts_cpu_${policy} cpu?wait=${policy}
    SUITES Call Close Heap Order LABELS sanitize)
endforeach()

if(HALYARD_DRIVER_VULKAN)
  include(vulkan.cmake)
endif()

add_test(NAME cts_command_line COMMAND ${Python3_EXECUTABLE}
  ${CMAKE_CURRENT_SOURCE_DIR}/command_line_test.py $<TARGET_FILE:halyard-cts>)
