# halyard_add_python_test(<name> <module> DEVICE <driver> [ENVIRONMENT <NAME=VALUE>...]
#                         [LABELS <label>...] [LAUNCHER <word>...])
#
# Runs a unittest module of the current folder as the CTest test <name>_<driver>.
function(halyard_add_python_test name module)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "DEVICE" "ENVIRONMENT;LABELS;LAUNCHER")
  add_test(NAME ${name}_${arg_DEVICE}
    COMMAND ${arg_LAUNCHER} ${Python3_EXECUTABLE} -B -m unittest ${module})
  set(environment
    PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR} HALYARD_DEVICE=${arg_DEVICE} ${arg_ENVIRONMENT})
  set_tests_properties(${name}_${arg_DEVICE} PROPERTIES
    ENVIRONMENT "${environment}" LABELS "${arg_LABELS}" TIMEOUT 600)
  halyard_needs_cpp_kernels(${name}_${arg_DEVICE} ${arg_DEVICE})
endfunction()

add_subdirectory(common)
add_subdirectory(bench)
add_subdirectory(trace)
add_subdirectory(halyard)
add_subdirectory(compiler/driver_tests)
if(HALYARD_DRIVER_VULKAN)
  add_subdirectory(kernel_stats)
endif()
