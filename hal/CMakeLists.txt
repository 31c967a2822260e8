# Users see the public headers. Drivers also see the contract below them, and nothing of the core.
add_library(halyard_api INTERFACE)
target_include_directories(halyard_api INTERFACE include)
target_compile_features(halyard_api INTERFACE cxx_std_20)
target_link_libraries(halyard_api INTERFACE
  absl::any_invocable absl::inlined_vector absl::span absl::status absl::statusor absl::time)

halyard_add_library(halyard_driver_contract
  SOURCES core/base/process.cc core/base/thread.cc
  PUBLIC halyard_api halyard_device_internal Threads::Threads
         absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::str_format absl::strings)
target_include_directories(halyard_driver_contract PUBLIC ${PROJECT_SOURCE_DIR})

# It leaves the lists of drivers, formats and layers undefined, for drivers/ and layers/ or for the
# tests' fake.
halyard_add_library(halyard_core
  SOURCES
    core/base/fork.cc
    core/base/layer_stack.cc
    core/commands/binding_table.cc
    core/commands/command_buffer.cc
    core/commands/dispatch.cc
    core/commands/inference.cc
    core/commands/native.cc
    core/commands/recording.cc
    core/commands/segments.cc
    core/commands/slots.cc
    core/device/driver_list.cc
    core/device/pool.cc
    core/device/queue_table.cc
    core/device/registry.cc
    core/device/uri.cc
    core/executables/bundle.cc
    core/executables/declarations.cc
    core/executables/executable.cc
    core/executables/expand.cc
    core/executables/identify.cc
    core/executables/instance.cc
    core/executables/kernel_options.cc
    core/executables/launch_shape.cc
    core/memory/buffer.cc
    core/memory/ordered_storage.cc
    core/memory/staging.cc
    core/memory/storage.cc
    core/queue/device.cc
    core/queue/file.cc
    core/queue/native.cc
    core/queue/pipeline.cc
    core/queue/queue.cc
    core/queue/through_host.cc
    core/queue/transfer.cc
    core/scheduling/batch.cc
    core/scheduling/batch_timer.cc
    core/scheduling/deadlock.cc
    core/scheduling/diagnosis.cc
    core/scheduling/ending.cc
    core/scheduling/failed_writes.cc
    core/scheduling/fork.cc
    core/scheduling/hardware_queue.cc
    core/scheduling/host_workers.cc
    core/scheduling/issue.cc
    core/scheduling/operation.cc
    core/scheduling/retire.cc
    core/scheduling/scheduler.cc
    core/scheduling/scheduler_lock.cc
    core/scheduling/semaphore.cc
    core/scheduling/stall.cc
    core/scheduling/timeline.cc
    core/scheduling/unreported.cc
    core/scheduling/wait.cc
    core/scheduling/waiter.cc
    core/scheduling/watcher.cc
    core/scheduling/writers.cc
  PUBLIC halyard_api
  PRIVATE halyard_driver_contract Boost::headers PkgConfig::halyard_md PkgConfig::halyard_zstd
          ZLIB::ZLIB ${CMAKE_DL_LIBS})
# One translation unit builds in a third of the time, and lets the submission path be inlined.
set_target_properties(halyard_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_subdirectory(layers)

halyard_add_test(halyard_core_test
  SOURCES
    core/base/recent_set_test.cc
    core/commands/inference_test.cc
    core/device/driver_list_test.cc
    core/device/fault_test.cc
    core/device/pool_test.cc
    core/device/queue_table_test.cc
    core/device/registry_test.cc
    core/device/sibling_test.cc
    core/device/uri_test.cc
    core/executables/bundle_test.cc
    core/executables/declarations_test.cc
    core/executables/expand_test.cc
    core/queue/queue_test.cc
    core/scheduling/batch_test.cc
    core/scheduling/caller_test.cc
    core/scheduling/scheduler_test.cc
    core/scheduling/waiter_test.cc
    testing/fake_driver.cc
  LIBRARIES cts_fault_workload halyard_core halyard_layers halyard_formats halyard_driver_contract
            PkgConfig::halyard_md PkgConfig::halyard_zstd
  LABELS sanitize)

function(halyard_add_test_plugin file scheme flaw)
  set(target halyard_test_plugin_${file})
  add_library(${target} MODULE testing/plugin.cc)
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
  set_property(SOURCE testing/fake_driver.cc PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endif()

add_subdirectory(plan)
