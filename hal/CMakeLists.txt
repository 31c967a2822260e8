# Users see the public headers. Drivers also see the contract below them, and nothing of the core.
add_library(halyard_api INTERFACE)
target_include_directories(halyard_api INTERFACE include)
target_compile_features(halyard_api INTERFACE cxx_std_20)
target_link_libraries(halyard_api INTERFACE
  absl::any_invocable absl::inlined_vector absl::span absl::status absl::statusor absl::time)

halyard_add_library(halyard_driver_contract
  SOURCES src/base/process.cc src/base/thread.cc
  PUBLIC halyard_api halyard_device_internal Threads::Threads
         absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::str_format absl::strings)
target_include_directories(halyard_driver_contract PUBLIC ${PROJECT_SOURCE_DIR})

# It leaves `driver::BuiltinDrivers` undefined, for drivers/ or for the tests' fake.
halyard_add_library(halyard_core
  SOURCES
    src/commands/binding_table.cc
    src/commands/command_buffer.cc
    src/commands/dispatch.cc
    src/commands/recording.cc
    src/commands/segments.cc
    src/commands/slots.cc
    src/device/device.cc
    src/device/driver_list.cc
    src/device/registry.cc
    src/device/uri.cc
    src/executables/bundle.cc
    src/executables/declarations.cc
    src/executables/executable.cc
    src/executables/identify.cc
    src/executables/spirv_sizes.cc
    src/memory/buffer.cc
    src/memory/ordered_storage.cc
    src/memory/pool.cc
    src/memory/staging.cc
    src/memory/storage.cc
    src/queue/file.cc
    src/queue/native.cc
    src/queue/pipeline.cc
    src/queue/queue.cc
    src/queue/through_host.cc
    src/queue/transfer.cc
    src/scheduling/deadlock.cc
    src/scheduling/diagnosis.cc
    src/scheduling/ending.cc
    src/scheduling/failed_writes.cc
    src/scheduling/fork.cc
    src/scheduling/host_workers.cc
    src/scheduling/issue.cc
    src/scheduling/operation.cc
    src/scheduling/retire.cc
    src/scheduling/scheduler.cc
    src/scheduling/semaphore.cc
    src/scheduling/settle.cc
    src/scheduling/timeline.cc
    src/scheduling/transaction.cc
    src/scheduling/unreported.cc
    src/scheduling/wait.cc
    src/scheduling/waiter.cc
    src/scheduling/watcher.cc
    src/scheduling/writers.cc
  PUBLIC halyard_api
  PRIVATE halyard_driver_contract Boost::headers PkgConfig::halyard_md PkgConfig::halyard_zstd
          ZLIB::ZLIB ${CMAKE_DL_LIBS})
# One translation unit builds in a third of the time, and lets the submission path be inlined.
set_target_properties(halyard_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_subdirectory(src/layers)

halyard_add_test(halyard_core_test
  SOURCES
    src/base/recent_set_test.cc
    src/device/driver_list_test.cc
    src/device/fault_test.cc
    src/device/registry_test.cc
    src/device/sibling_test.cc
    src/device/uri_test.cc
    src/executables/bundle_test.cc
    src/executables/spirv_sizes_test.cc
    src/memory/pool_test.cc
    src/queue/queue_test.cc
    src/scheduling/caller_test.cc
    src/scheduling/scheduler_test.cc
    src/scheduling/waiter_test.cc
    src/testing/fake_driver.cc
  LIBRARIES cts_fault_workload halyard_core halyard_driver_contract
  LABELS sanitize)

function(halyard_add_test_plugin file scheme flaw)
  set(target halyard_test_plugin_${file})
  add_library(${target} MODULE src/testing/plugin.cc)
  target_link_libraries(${target} PRIVATE halyard_driver_contract)
  target_compile_definitions(${target} PRIVATE SCHEME="${scheme}" "FLAW=${flaw}")
  halyard_set_options(${target})
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${file} LIBRARY_OUTPUT_DIRECTORY plugins)
  add_dependencies(halyard_core_test ${target})
endfunction()

if(TARGET halyard_core_test)
  halyard_add_test_plugin(bad_scheme My:GPU "")
  halyard_add_test_plugin(good good "")
  halyard_add_test_plugin(other_abseil older [[.libraries = "Abseil 1",]])
  halyard_add_test_plugin(other_contract newer [[.contract_version = 1000,]])
  halyard_add_test_plugin(taken fake "")
  target_compile_definitions(halyard_core_test PRIVATE ZLIB_FILE="${ZLIB_LIBRARY_RELEASE}")
  # Its classes have the names of the API's.
  set_property(SOURCE src/testing/fake_driver.cc PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endif()

add_subdirectory(src/plan)
