halyard_add_kernels(hello_kernels SOURCES saxpy.cc GLSL_SOURCES saxpy.comp)
halyard_add_program(halyard-hello SOURCES hello.cc LIBRARIES halyard hello_kernels)

function(halyard_test_hello driver)
  add_test(NAME hello_${driver} COMMAND halyard-hello ${driver})
  set_tests_properties(hello_${driver} PROPERTIES TIMEOUT 60 LABELS "${ARGN}"
    PASS_REGULAR_EXPRESSION "^${driver}://[0-9]+: y = 0\\.5, 3\\.5, \\.\\.\\., 3069\\.5\n$")
endfunction()

halyard_test_hello(cpu sanitize)
if(HALYARD_DRIVER_VULKAN)
  halyard_test_hello(vulkan)
endif()
