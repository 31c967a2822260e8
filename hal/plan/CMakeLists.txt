# It uses the public API alone.
halyard_add_library(halyard_plan
  SOURCES
    bind.cc describe.cc layout.cc names.cc overwrites.cc pack.cc planner.cc resolve.cc skyline.cc
    svg.cc table.cc
  PUBLIC halyard_api
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::str_format absl::strings Boost::headers)
target_include_directories(halyard_plan PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(halyard_plan PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(NOT HALYARD_BUILD_PROGRAMS)
  return()
endif()

# For the tests here, the CTS and the benchmark.
halyard_add_library(halyard_plan_graphs
  SOURCES testing/families.cc testing/graphs.cc testing/oracle.cc testing/transformer.cc
  PUBLIC halyard_plan)
target_include_directories(halyard_plan_graphs PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(halyard_plan_graphs PRIVATE -O1)

halyard_add_test(halyard_plan_test
  SOURCES
    bind_test.cc describe_test.cc overwrites_test.cc pack_test.cc resolve_test.cc
    ../testing/fake_driver.cc
  LIBRARIES halyard_plan_graphs halyard_core halyard_layers halyard_formats halyard_driver_contract
  LABELS sanitize)
target_compile_definitions(halyard_plan_test PRIVATE
  HALYARD_MANUAL_PICTURE="${PROJECT_SOURCE_DIR}/docs/memory-plan.svg"
  HALYARD_FRESH_PICTURE="${PROJECT_BINARY_DIR}/memory-plan.svg")
set_target_properties(halyard_plan_graphs PROPERTIES UNITY_BUILD ON)
if(HALYARD_SANITIZE)
  # It would take ten seconds, and shorter chains run the same code.
  set_tests_properties(halyard_plan_test PROPERTIES ENVIRONMENT GTEST_FILTER=-*AMillionDeep*)
endif()
