halyard_add_test(halyard_cpu_test
  SOURCES driver_test.cc host_library_test.cc host_object_test.cc machine_test.cc
          parameter_list_test.cc stack_test.cc
  LIBRARIES halyard halyard_driver_contract halyard_kernel_headers
  LABELS sanitize)
set(objects ${CMAKE_CURRENT_BINARY_DIR}/objects)
target_compile_definitions(halyard_cpu_test PRIVATE HALYARD_TEST_OBJECTS="${objects}")
# It exports a variable of the same name as one of the objects'.
target_link_options(halyard_cpu_test PRIVATE LINKER:--export-dynamic-symbol=exported_by_both)

# Builds objects/<name>.so as the manual's plain command does, with these flags added.
function(halyard_add_test_object name source)
  set(target cpu_test_object_${name})
  add_library(${target} MODULE testing/${source}.cc)
  target_link_libraries(${target} PRIVATE halyard_kernel_headers)
  set(compile_flags ${ARGN})
  list(FILTER compile_flags EXCLUDE REGEX "^(-Wl,|-static)")
  target_compile_options(${target} PRIVATE -O2 -fno-stack-clash-protection ${compile_flags})
  target_link_options(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${objects})
  add_dependencies(halyard_cpu_test ${target})
endfunction()

foreach(source allocator kernels locals meddler parameters variables)
  halyard_add_test_object(${source} ${source})
endforeach()

halyard_add_test_object(variables_other variables -DSTEP=100)
halyard_add_test_object(variables_unoptimized variables -DSTEP=7 -O0)
halyard_add_test_object(variables_sticky variables -DSTEP=9 -ffast-math -static-libstdc++
  -Wl,-z,nodelete,-z,execstack,-soname,libhalyard_sticky.so)

add_library(cpu_test_meddling SHARED testing/meddler.cc)
target_link_libraries(cpu_test_meddling PRIVATE halyard_kernel_headers)
halyard_add_test_object(variables_linked variables -Wl,--no-as-needed)
target_link_libraries(cpu_test_object_variables_linked PRIVATE cpu_test_meddling)

halyard_add_test_object(locals_unoptimized locals -O0)
halyard_add_test_object(locals_nested locals -DHELPER_MIB=20)
halyard_add_test_object(locals_64 locals -DLARGE_MIB=64)
halyard_add_test_object(locals_64_probed locals -DLARGE_MIB=64 -fstack-clash-protection)
halyard_add_test_object(locals_3000 locals -DLARGE_MIB=3000)
