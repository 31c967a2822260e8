halyard_add_kernels(cts_library_kernels SOURCES kernels/library.cc)

halyard_add_library(cts_math_promises SOURCES math_promises.cc)
target_include_directories(cts_math_promises PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(cts_math_promises PRIVATE -O1)

target_sources(halyard-cts PRIVATE atomics_test.cc math_test.cc numbers_test.cc subgroup_test.cc)
target_link_libraries(halyard-cts PRIVATE cts_library_kernels cts_math_promises)
