halyard_add_kernels(cpu_test_variants HOST_SOURCES testing/variants.cc HOST_TARGETS cpu)
halyard_add_test(halyard_cpu_test
  SOURCES driver_test.cc host_library_test.cc host_object_test.cc instruction_sets_test.cc
          linked_libraries_test.cc machine_test.cc parameter_list_test.cc stack_test.cc
  LIBRARIES cpu_test_variants halyard halyard_driver_contract halyard_kernel_headers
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

halyard_add_test_object(needs_more variants -Wl,-s,--gc-sections)
target_compile_options(cpu_test_object_needs_more PRIVATE
  -DHALYARD_INTERNAL_NEEDS=halyard_needs_more --include=halyard/kernel/host_mark.h)

halyard_add_test_object(runtime runtime -static-libstdc++ -static-libgcc)

add_library(cpu_test_meddling SHARED testing/meddler.cc)
target_link_libraries(cpu_test_meddling PRIVATE halyard_kernel_headers)
halyard_add_test_object(variables_linked variables -Wl,--no-as-needed)
target_link_libraries(cpu_test_object_variables_linked PRIVATE cpu_test_meddling)

# Builds objects/<folder>/lib<name>.so with these flags, and its user objects/<folder>_user.so.
function(halyard_add_test_helper folder name)
  set(target cpu_test_helper_${folder})
  add_library(${target} SHARED testing/helper.cc)
  target_link_libraries(${target} PRIVATE halyard_kernel_headers)
  target_compile_options(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${objects}/${folder})
  halyard_add_test_object(${folder}_user helper -DUSER)
  target_link_libraries(cpu_test_object_${folder}_user PRIVATE ${target})
endfunction()

halyard_add_test_helper(step_1 step -DSTEP=1)
halyard_add_test_helper(step_100 step -DSTEP=100)
halyard_add_test_helper(threaded threaded -DTHREAD=5)
halyard_add_test_helper(table table -DTABLE=1 -DTEXT="1")
halyard_add_test_helper(same_table same_table -DTABLE=1 -DTEXT="1" -O0)
halyard_add_test_helper(other_table other_table -DTABLE=2 -DTEXT="1")
halyard_add_test_helper(other_text other_text -DTABLE=1 -DTEXT="2")
foreach(build 1 2)
  halyard_add_test_helper(counter_${build} counter_${build} -DCOUNTER)
  halyard_add_test_helper(function_${build} function_${build} -DFUNCTION=${build})
endforeach()
# The test puts each build of the library in the folder that this object searches.
halyard_add_test_object(rebuilt_user helper -DUSER -Wl,-rpath,${objects}/rebuilt)
target_link_libraries(cpu_test_object_rebuilt_user PRIVATE cpu_test_helper_step_1)
set_target_properties(cpu_test_object_rebuilt_user PROPERTIES SKIP_BUILD_RPATH ON)

halyard_add_test_object(locals_unoptimized locals -O0)
halyard_add_test_object(locals_nested locals -DHELPER_MIB=20)
halyard_add_test_object(locals_64 locals -DLARGE_MIB=64)
halyard_add_test_object(locals_64_probed locals -DLARGE_MIB=64 -fstack-clash-protection)
halyard_add_test_object(locals_3000 locals -DLARGE_MIB=3000)
halyard_add_test_object(locals_alloca locals -DALLOCA_CODE)
halyard_add_test_object(locals_stripped locals -O0 -Wl,-s)
