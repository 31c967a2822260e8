halyard_add_kernels(hello_kernels SOURCES saxpy.cc)
halyard_add_program(halyard-hello SOURCES hello.cc LIBRARIES halyard hello_kernels)

function(halyard_test_hello driver)
  add_test(NAME hello_${driver} COMMAND halyard-hello ${driver})
  set_tests_properties(hello_${driver} PROPERTIES TIMEOUT 60 LABELS "${ARGN}"
    PASS_REGULAR_EXPRESSION "^${driver}://[0-9]+: y = 0\\.5, 3\\.5, \\.\\.\\., 3069\\.5\n$")
endfunction()

halyard_test_hello(cpu sanitize)
if(HALYARD_TEST_VULKAN)
  halyard_test_hello(vulkan)
endif()

add_executable(halyard-hello-c hello.c)
target_link_libraries(halyard-hello-c PRIVATE halyard::c)
target_compile_options(halyard-hello-c PRIVATE -Wall -Wextra -pedantic-errors)
set_target_properties(halyard-hello-c PROPERTIES
  C_STANDARD 99 C_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(halyard-hello-c hello_kernels)
add_test(NAME hello_c
  COMMAND halyard-hello-c $<TARGET_PROPERTY:hello_kernels,HALYARD_BUNDLE> cpu)
set_tests_properties(hello_c PROPERTIES TIMEOUT 60
  PASS_REGULAR_EXPRESSION "^cpu://0: y = 0\\.5, 3\\.5, \\.\\.\\., 3069\\.5\n$")
