halyard_add_kernels(cts_language_kernels SOURCES kernels/language.cc kernels/elsewhere.cc)

target_sources(halyard-cts PRIVATE language_test.cc)
target_link_libraries(halyard-cts PRIVATE cts_language_kernels)
