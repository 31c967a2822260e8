halyard_add_test(halyard_c_test
  SOURCES device_test.cc misuse_test.cc work_test.cc
  LIBRARIES halyard_c cts_portable_kernels cts_spirv_kernels
  LABELS sanitize)
target_include_directories(halyard_c_test PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(halyard_c_test PRIVATE -Wno-missing-field-initializers)

if(HALYARD_KERNEL_CLANG)
  add_test(NAME halyard_c_abi COMMAND ${Python3_EXECUTABLE}
    ${CMAKE_CURRENT_SOURCE_DIR}/abi_test.py ${HALYARD_KERNEL_CLANG} $<TARGET_FILE:halyard_c>)
endif()
