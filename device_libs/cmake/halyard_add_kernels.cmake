# halyard_add_kernels(<name>
#   [SOURCES <file>...]          portable C++ on <halyard/kernel.h>, for the CPU, NVIDIA and AMD
#   [HOST_SOURCES <file>...]     C++ that the CPU runs instead of SOURCES
#   [HOST_LIBRARIES <library>...]
#   [GLSL_SOURCES <file>...]     one Vulkan kernel in each, named as the file without its extension
#   [GLSL_OPTIONS <option>...]   for glslc, such as --target-env=vulkan1.3
#   [AMDGPU_TARGETS [<name>...]] instead of HALYARD_AMDGPU_TARGETS
#   [DEFINITIONS <NAME[=VALUE]>...])
#
# Builds the kernels into one bundle, <name>.halyard in the current build folder; the target's
# property HALYARD_BUNDLE has the path. Linking the target <name> embeds the bundle in a program:
#
#   #include "<name>.h"  // std::span<const std::byte> <name>();

include(${CMAKE_CURRENT_LIST_DIR}/halyard_amdgpu.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/halyard_ptx.cmake)

function(halyard_add_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" ""
    "SOURCES;HOST_SOURCES;HOST_LIBRARIES;GLSL_SOURCES;GLSL_OPTIONS;AMDGPU_TARGETS;DEFINITIONS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "halyard_add_kernels(${name}): unknown argument ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "halyard_add_kernels(${name}): the name must be a C++ identifier")
  endif()
  if(NOT arg_HOST_SOURCES)
    set(arg_HOST_SOURCES ${arg_SOURCES})
  endif()
  if(NOT arg_AMDGPU_TARGETS AND NOT AMDGPU_TARGETS IN_LIST arg_KEYWORDS_MISSING_VALUES)
    set(arg_AMDGPU_TARGETS ${HALYARD_AMDGPU_TARGETS})
  endif()
  if(NOT arg_HOST_SOURCES AND NOT arg_GLSL_SOURCES)
    message(FATAL_ERROR "halyard_add_kernels(${name}): there are no sources")
  endif()

  set(work ${CMAKE_CURRENT_BINARY_DIR}/${name}_files)
  file(MAKE_DIRECTORY ${work})
  set(inputs)
  set(options)

  if(arg_HOST_SOURCES)
    add_library(${name}_host MODULE ${arg_HOST_SOURCES})
    target_link_libraries(${name}_host PRIVATE halyard_kernel_headers ${arg_HOST_LIBRARIES})
    target_compile_definitions(${name}_host PRIVATE ${arg_DEFINITIONS})
    target_include_directories(${name}_host PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    # Like a GPU's, these kernels are optimized whatever the build type. Probing large frames
    # keeps an array of any variable length from stepping over the stack's guard.
    target_compile_options(${name}_host PRIVATE -O3 -fno-math-errno -fstack-clash-protection)
    set_target_properties(${name}_host PROPERTIES
      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LIBRARY_OUTPUT_DIRECTORY ${work})
    list(APPEND inputs ${name}_host)
    list(APPEND options --host ${CMAKE_SYSTEM_PROCESSOR} $<TARGET_FILE:${name}_host>)
  endif()

  list(TRANSFORM arg_DEFINITIONS PREPEND -D OUTPUT_VARIABLE defines)
  if(arg_SOURCES)
    halyard_internal_add_ptx(${work} "${arg_SOURCES}" "${defines}" inputs options)
    halyard_internal_add_amdgpu(${work} "${arg_SOURCES}" "${defines}" "${arg_AMDGPU_TARGETS}"
                                inputs options)
  endif()

  # Without -O, which would strip the names of arguments and globals; Vulkan drivers optimize.
  set(glsl_options -fshader-stage=compute --target-env=vulkan1.2 ${defines}
    -I${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../include -I${CMAKE_CURRENT_SOURCE_DIR}
    ${arg_GLSL_OPTIONS})
  foreach(source IN LISTS arg_GLSL_SOURCES)
    find_program(HALYARD_GLSLC glslc REQUIRED)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM kernel)
    set(module ${work}/${kernel}.spv)
    add_custom_command(OUTPUT ${module}
      COMMAND ${HALYARD_GLSLC} ${glsl_options} -MD -MF ${module}.d -o ${module} ${source}
      DEPENDS ${source} DEPFILE ${module}.d VERBATIM)
    list(APPEND inputs ${module})
    list(APPEND options --spirv ${kernel} ${module})
  endforeach()

  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  set(bundler ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/bundle.py)
  set(bundle ${CMAKE_CURRENT_BINARY_DIR}/${name}.halyard)
  add_custom_command(OUTPUT ${bundle} ${work}/${name}.cc
    COMMAND Python3::Interpreter ${bundler} ${bundle} ${options} --embed ${name} ${work}/${name}.cc
    DEPENDS ${bundler} ${inputs} VERBATIM)
  file(CONFIGURE OUTPUT ${work}/include/${name}.h CONTENT [[
#pragma once
#include <cstddef>
#include <span>
// The bundle, for Device::LoadExecutable.
std::span<const std::byte> ${name}();
]])

  add_library(${name} STATIC ${work}/${name}.cc)
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_include_directories(${name} SYSTEM PUBLIC ${work}/include)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON HALYARD_BUNDLE ${bundle}
    HALYARD_GLSL_SOURCES "${arg_GLSL_SOURCES}" HALYARD_GLSL_OPTIONS "${glsl_options}")
endfunction()
