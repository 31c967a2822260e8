halyard_add_kernels(cts_subgroup_kernels SOURCES kernels/subgroups.cc)

target_sources(halyard-cts PRIVATE features_test.cc)
target_link_libraries(halyard-cts PRIVATE cts_subgroup_kernels)
