halyard_add_kernels(cts_launch_kernels SOURCES kernels/launch.cc)

target_sources(halyard-cts PRIVATE launch_test.cc recorded_native_test.cc)
