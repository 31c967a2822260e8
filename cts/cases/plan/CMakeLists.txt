target_sources(halyard-cts PRIVATE plan_test.cc)
target_link_libraries(halyard-cts PRIVATE halyard_plan_graphs)
