# The AMDGPU part of halyard_add_kernels(), and the names of targets.

include(${CMAKE_CURRENT_LIST_DIR}/../amdgpu/target_map.cmake)

halyard_internal_amdgpu_objects_of(common default_targets)
set(HALYARD_AMDGPU_TARGETS "${default_targets}" CACHE STRING
  "AMD targets and families to build kernels for; docs/amd-targets.md lists them")

# Sets the variable to the code objects that a list of targets and families comes to.
function(halyard_internal_expand_amdgpu_targets names objects_variable)
  string(REGEX MATCHALL "[^;, ]+" names "${names}")
  set(all)
  foreach(name IN LISTS names)
    halyard_internal_amdgpu_objects_of(${name} objects)
    list(APPEND all ${objects})
  endforeach()
  list(REMOVE_DUPLICATES all)
  set(${objects_variable} ${all} PARENT_SCOPE)
endfunction()

# Sets the global property HALYARD_AMDGPU_CLANG to HALYARD_KERNEL_CLANG, or else to ROCm's clang,
# whichever can build and link for AMD GPUs, or says why there is none.
function(halyard_internal_find_amdgpu_clang)
  get_property(searched GLOBAL PROPERTY HALYARD_AMDGPU_CLANG SET)
  if(searched)
    return()
  endif()
  halyard_internal_find_clang()
  find_program(halyard_rocm_clang clang NO_CACHE NO_DEFAULT_PATH
    PATHS $ENV{ROCM_PATH}/llvm/bin /opt/rocm/llvm/bin)
  foreach(clang ${HALYARD_KERNEL_CLANG} ${halyard_rocm_clang})
    execute_process(COMMAND ${clang} -dumpversion OUTPUT_VARIABLE version ERROR_QUIET)
    # Without an lld of its own, clang takes one from the path, which may be too old for it.
    execute_process(COMMAND ${clang} --target=amdgcn-amd-amdhsa -mcpu=gfx9-generic
                            -mcode-object-version=6 -nogpulib -nostdlib -flto
                            -x c++ /dev/null -o ${CMAKE_BINARY_DIR}/CMakeFiles/halyard_probe.co
                    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(status EQUAL 0 AND version VERSION_GREATER_EQUAL 20)
      set_property(GLOBAL PROPERTY HALYARD_AMDGPU_CLANG ${clang})
      return()
    endif()
  endforeach()
  set_property(GLOBAL PROPERTY HALYARD_AMDGPU_CLANG "")
  message(STATUS "Halyard: kernels get no AMDGPU code and will not run on amdgpu or hip, since no "
                 "clang 20 or later with the amdgcn target and its own lld was found. Set "
                 "HALYARD_KERNEL_CLANG to one, or ROCM_PATH in the environment.")
endfunction()

# Builds the sources into a code object for each target, and appends the files and the bundler's
# options to the two named lists.
function(halyard_internal_add_amdgpu work sources defines names inputs_list options_list)
  halyard_internal_expand_amdgpu_targets("${names}" targets)
  halyard_internal_find_amdgpu_clang()
  get_property(compiler GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
  if(NOT compiler)
    return()
  endif()
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH device_libs)
  # Several sources meet as bitcode, or a call between them would need a stack of unknown size.
  set(link_time)
  if(sources MATCHES ";")
    set(link_time -flto)
  endif()

  foreach(target IN LISTS targets)
    halyard_internal_amdgpu_code_object_version(${target} version)
    set(clang ${compiler} --target=amdgcn-amd-amdhsa -mcpu=${target}
      -mcode-object-version=${version} -O3 ${link_time})
    string(REPLACE ":" "_" stem ${target})

    set(parts)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source)
      list(LENGTH parts index)
      set(part ${work}/${stem}_${index}.o)
      add_custom_command(OUTPUT ${part}
        COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${clang} -std=c++20 -ffreestanding -fno-exceptions
                -fno-rtti -fvisibility=hidden -nogpulib ${defines} -isystem ${device_libs}/freestanding
                -I ${device_libs}/include -I ${CMAKE_CURRENT_SOURCE_DIR} -MD -MF ${part}.d
                -x c++ -c -o ${part} ${source}
        DEPENDS ${source} DEPFILE ${part}.d VERBATIM)
      list(APPEND parts ${part})
    endforeach()
    set(object ${work}/${stem}.co)
    add_custom_command(OUTPUT ${object}
      COMMAND ${clang} -nostdlib -o ${object} ${parts} DEPENDS ${parts} VERBATIM)

    list(APPEND ${inputs_list} ${object})
    list(APPEND ${options_list} --amd ${target} ${object})
  endforeach()
  set(${inputs_list} ${${inputs_list}} PARENT_SCOPE)
  set(${options_list} ${${options_list}} PARENT_SCOPE)
endfunction()
