# The tests of <halyard/async_copy.h> that need no device. Those that do are in cts/cases/async_copy.

halyard_add_test(async_copy_layout_test SOURCES layout_test.cc LIBRARIES halyard_kernel_headers
  LABELS sanitize)

add_executable(async_copy_picture picture.cc)
target_link_libraries(async_copy_picture PRIVATE halyard_kernel_headers absl::str_format)
halyard_set_options(async_copy_picture)
target_compile_options(async_copy_picture PRIVATE -O0)
add_test(NAME async_copy_picture_is_current COMMAND sh -c [["$0" | cmp - "$1"]]
  $<TARGET_FILE:async_copy_picture> ${PROJECT_SOURCE_DIR}/docs/async-copy.svg)

halyard_internal_find_amdgpu_clang()
get_property(clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
if(clang)
  find_program(HALYARD_GLSLC glslc REQUIRED)
  foreach(test compile_errors disassembly)
    add_test(NAME async_copy_${test}_test
      COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/${test}_test.py)
    set_tests_properties(async_copy_${test}_test PROPERTIES
      ENVIRONMENT "CLANG=${clang};CXX=${CMAKE_CXX_COMPILER};GLSLC=${HALYARD_GLSLC}")
  endforeach()
endif()
