halyard_add_kernels(cts_form_kernels SOURCES kernels/forms.cc kernels/guide.cc)

target_sources(halyard-cts PRIVATE forms_test.cc)
target_link_libraries(halyard-cts PRIVATE cts_form_kernels)
