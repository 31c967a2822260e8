# halyard_add_kernels(<name>
#   [SOURCES <file>...]          portable C++ on <halyard/kernel.h>, for every driver
#   [HOST_SOURCES <file>...]     C++ that the CPU runs instead of SOURCES
#   [HOST_LIBRARIES <library>...]
#   [GLSL_SOURCES <file>...]     one Vulkan kernel in each, named as the file without its extension;
#                                it takes the place of the kernel of that name in SOURCES
#   [GLSL_OPTIONS <option>...]   for glslc, such as --target-env=vulkan1.3
#   [NO_TRANSLATION]             SOURCES are not built for Vulkan
#   [HOST_TARGETS [<name>...]]   instead of HALYARD_HOST_TARGETS; a file that is only in
#                                HOST_SOURCES is then compiled for each, and not just once
#   [PTX_TARGETS [<name>...]]    instead of HALYARD_PTX_TARGETS
#   [AMDGPU_TARGETS [<name>...]] instead of HALYARD_AMDGPU_TARGETS
#   [INCLUDE_DIRECTORIES <folder>...]
#   [DEFINITIONS <NAME[=VALUE]>...])
#
# Builds the kernels into one bundle, <name>.halyard in the current build folder; the target's
# property HALYARD_BUNDLE has the path. Linking the target <name> embeds the bundle in a program:
#
#   #include "<name>.h"  // std::span<const std::byte> <name>();
#
# The compile driver in halyard_compiler/ knows the targets, the flags and the tools.

set(HALYARD_HOST_TARGETS cpu CACHE STRING
  "Instruction sets to build kernels for beside the baseline, such as x86_64-avx2; cpu is all")
set(HALYARD_PTX_TARGETS cuda CACHE STRING
  "Architectures to build PTX for, such as sm_90a; cuda is sm_50, sm_61, sm_75 and sm_80")
set(HALYARD_AMDGPU_TARGETS common CACHE STRING
  "AMD targets and families to build kernels for; docs/amd-targets.md lists them")
set(halyard_has_vulkan ON)
if(DEFINED HALYARD_DRIVER_VULKAN)
  set(halyard_has_vulkan ${HALYARD_DRIVER_VULKAN})
endif()
option(HALYARD_TRANSLATION "Build C++ kernels for Vulkan too" ${halyard_has_vulkan})
set(HALYARD_TRANSLATOR "" CACHE FILEPATH "A halyard-spirv to use instead of Halyard's own")

# Sets `driver` to the command of the compile driver, and `driver_files` to its sources.
macro(halyard_internal_find_driver)
  get_property(python GLOBAL PROPERTY HALYARD_PYTHON)
  if(NOT python)
    find_package(Python3 3.9 QUIET REQUIRED COMPONENTS Interpreter)
    set(python ${Python3_EXECUTABLE})
    set_property(GLOBAL PROPERTY HALYARD_PYTHON ${python})
  endif()
  set(driver ${python} -BIS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/halyard_compile.py --cmake)
  file(GLOB driver_files ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/halyard_compiler/*.py)
endmacro()

# Sets the variables that the driver answers a question with. Each question is put once.
function(halyard_internal_ask)
  string(MD5 question "${ARGV}")
  get_property(answer GLOBAL PROPERTY HALYARD_ANSWER_${question})
  if(NOT answer)
    halyard_internal_find_driver()
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${driver_files})
    # The driver then looks for programs where find_program() would.
    list(TRANSFORM CMAKE_PREFIX_PATH APPEND /bin OUTPUT_VARIABLE folders)
    string(JOIN : path ${folders} ${CMAKE_PROGRAM_PATH} $ENV{PATH})
    execute_process(COMMAND ${CMAKE_COMMAND} -E env PATH=${path} ${driver} ${ARGV}
                    OUTPUT_VARIABLE answer ERROR_VARIABLE error RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
      message(FATAL_ERROR "${error}")
    endif()
    set_property(GLOBAL PROPERTY HALYARD_ANSWER_${question} "${answer}")
  endif()
  cmake_language(EVAL CODE "${answer}")
endfunction()

function(halyard_internal_say_once text)
  get_property(said GLOBAL PROPERTY HALYARD_SAID)
  if(NOT text IN_LIST said)
    set_property(GLOBAL APPEND PROPERTY HALYARD_SAID "${text}")
    message(STATUS "Halyard: ${text}")
  endif()
endfunction()

# Sets `translator`, and `cuda_clang`, `amdgpu_clang`, `vulkan_clang` and `cpu_clang`, each of which
# is false if that code cannot be made. The first two clangs are also left in HALYARD_KERNEL_CLANG
# and in the global property HALYARD_AMDGPU_CLANG.
macro(halyard_internal_find_tools)
  set(translator "")
  set(question "")
  if(NOT HALYARD_TRANSLATION)
    halyard_internal_say_once(
      "C++ kernels get no code for vulkan, since HALYARD_TRANSLATION is off.")
  elseif(HALYARD_TRANSLATOR OR NOT TARGET halyard-spirv)
    # An installed package names its own in this property.
    get_property(translator GLOBAL PROPERTY HALYARD_INSTALLED_TRANSLATOR)
    if(HALYARD_TRANSLATOR)
      set(translator ${HALYARD_TRANSLATOR})
    elseif(NOT translator)
      set(translator /dev/null)
    endif()
    set(question --translator=${translator})
  else()
    set(translator $<TARGET_FILE:halyard-spirv>)
    set(question --translator=halyard-spirv --unbuilt)
  endif()
  if(HALYARD_KERNEL_CLANG)
    list(APPEND question --clang=${HALYARD_KERNEL_CLANG})
  endif()
  halyard_internal_ask(tools ${question})
  foreach(omission IN LISTS omissions)
    halyard_internal_say_once("${omission}")
  endforeach()
  if(NOT cuda_clang)
    set(cuda_clang HALYARD_KERNEL_CLANG-NOTFOUND)
  endif()
  if(NOT HALYARD_KERNEL_CLANG)
    set(HALYARD_KERNEL_CLANG ${cuda_clang} CACHE FILEPATH "The clang that builds kernels" FORCE)
  endif()
  set_property(GLOBAL PROPERTY HALYARD_AMDGPU_CLANG "${amdgpu_clang}")
endmacro()

# For those of Halyard's own folders that need only the global property, which is empty without
# Python.
function(halyard_internal_find_amdgpu_clang)
  find_package(Python3 QUIET COMPONENTS Interpreter)
  if(Python3_FOUND)
    halyard_internal_find_tools()
  endif()
endfunction()

# halyard_internal_build(<file> <kind> <target> [OPTIONS <option>...] [DEPENDS <file>...])
#
# Adds the command that compiles for one target. The OPTIONS name the sources.
function(halyard_internal_build file kind target)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "OPTIONS;DEPENDS")
  halyard_internal_find_driver()
  file(RELATIVE_PATH shown ${CMAKE_BINARY_DIR} ${file})
  add_custom_command(OUTPUT ${file}
    COMMAND ${driver} build --output=${file} --kind=${kind} --name=${target} ${arg_OPTIONS}
    DEPENDS ${arg_DEPENDS} ${driver_files} DEPFILE ${file}.d COMMENT "Building kernels ${shown}"
    VERBATIM)
endfunction()

# Makes the paths in a list absolute, and sets <list>_options to them behind an option.
macro(halyard_internal_paths list option)
  set(paths "")
  foreach(path IN LISTS ${list})
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    list(APPEND paths ${path})
  endforeach()
  set(${list} ${paths})
  list(TRANSFORM paths PREPEND --${option}= OUTPUT_VARIABLE ${list}_options)
endmacro()

# Adds the host object for one instruction set.
function(halyard_internal_add_host_module module target)
  add_library(${module} MODULE ${ARGN})
  list(TRANSFORM ${target}_flags REPLACE "^-fvisibility.*" "$<$<COMPILE_LANGUAGE:CXX>:\\0>")
  target_compile_options(${module} PRIVATE ${${target}_flags})
  set_target_properties(${module} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${work} POSITION_INDEPENDENT_CODE ON)
endfunction()

# Gives a variant the baseline's settings, and its sources but for those that are compiled once.
# This runs last, since a project may change the baseline's target at any time.
function(halyard_internal_inherit variant baseline compiled_once)
  get_property(sources TARGET ${baseline} PROPERTY SOURCES)
  list(REMOVE_ITEM sources "" ${compiled_once})
  set_property(TARGET ${variant} APPEND PROPERTY SOURCES "${sources}")
  foreach(list COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_DEPENDS
               LINK_DIRECTORIES LINK_LIBRARIES LINK_OPTIONS)
    get_property(inherited TARGET ${baseline} PROPERTY ${list})
    get_property(own TARGET ${variant} PROPERTY ${list})
    set_property(TARGET ${variant} PROPERTY ${list} "${inherited}")
    set_property(TARGET ${variant} APPEND PROPERTY ${list} "${own}")
  endforeach()
  foreach(setting BUILD_RPATH BUILD_RPATH_USE_ORIGIN BUILD_WITH_INSTALL_RPATH COMPILE_FLAGS
                  CXX_EXTENSIONS CXX_STANDARD C_EXTENSIONS C_STANDARD INSTALL_RPATH
                  INTERPROCEDURAL_OPTIMIZATION LINK_FLAGS SKIP_BUILD_RPATH)
    get_property(value TARGET ${baseline} PROPERTY ${setting})
    if(DEFINED value)
      set_property(TARGET ${variant} PROPERTY ${setting} "${value}")
    endif()
  endforeach()
endfunction()

function(halyard_add_kernels name)
  set(lists SOURCES HOST_SOURCES HOST_LIBRARIES GLSL_SOURCES GLSL_OPTIONS HOST_TARGETS PTX_TARGETS
            AMDGPU_TARGETS INCLUDE_DIRECTORIES DEFINITIONS)
  cmake_parse_arguments(PARSE_ARGV 1 arg NO_TRANSLATION "" "${lists}")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "halyard_add_kernels(${name}): unknown argument ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "halyard_add_kernels(${name}): the name must be a C++ identifier")
  endif()
  if(NOT arg_SOURCES AND NOT arg_HOST_SOURCES AND NOT arg_GLSL_SOURCES)
    message(FATAL_ERROR "halyard_add_kernels(${name}): there are no sources")
  endif()
  if(NOT arg_HOST_SOURCES)
    set(arg_HOST_SOURCES ${arg_SOURCES})
  endif()
  halyard_internal_paths(arg_SOURCES cpp)

  # Code that is only for the host usually chooses among instruction sets by itself. So the
  # variants link the baseline's objects of it, which are told apart by their files' names.
  set(portable OFF)
  set(compiled_once "")
  set(object_patterns "")
  foreach(source IN LISTS arg_HOST_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE OUTPUT_VARIABLE path)
    cmake_path(GET path FILENAME file)
    string(REGEX REPLACE "[^A-Za-z0-9_-]" . pattern "${file}")
    if(path IN_LIST arg_SOURCES)
      set(portable ON)
    elseif(source MATCHES "[.](c|cc|cpp|cxx)$" AND NOT arg_HOST_TARGETS
           AND NOT "${arg_SOURCES};" MATCHES "/${pattern};")
      list(APPEND compiled_once ${source})
      list(APPEND object_patterns ${pattern})
    endif()
  endforeach()
  if(NOT portable)
    set(HALYARD_HOST_TARGETS "")
  endif()

  foreach(list HOST_TARGETS PTX_TARGETS AMDGPU_TARGETS)
    if(NOT arg_${list} AND NOT list IN_LIST arg_KEYWORDS_MISSING_VALUES)
      set(arg_${list} ${HALYARD_${list}})
    endif()
    list(JOIN arg_${list} , arg_${list})
  endforeach()
  set(architecture --architecture=${CMAKE_SYSTEM_PROCESSOR})
  if(NOT CMAKE_SYSTEM_PROCESSOR)
    set(architecture --architecture=unknown)
  endif()
  halyard_internal_ask(targets ${architecture} --cpu=${arg_HOST_TARGETS} --cuda=${arg_PTX_TARGETS}
                       --amdgpu=${arg_AMDGPU_TARGETS})
  list(GET cpu_targets 0 baseline)

  set(work ${CMAKE_CURRENT_BINARY_DIR}/${name}_files)
  file(MAKE_DIRECTORY ${work})
  set(inputs "")
  set(code "")
  list(PREPEND arg_INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR})
  halyard_internal_paths(arg_INCLUDE_DIRECTORIES include_folders)
  halyard_internal_paths(arg_GLSL_SOURCES glsl)
  list(TRANSFORM arg_DEFINITIONS PREPEND --definitions= OUTPUT_VARIABLE common)
  list(APPEND common ${arg_INCLUDE_DIRECTORIES_options})

  if(arg_SOURCES)
    halyard_internal_find_tools()
  endif()
  halyard_internal_find_driver()

  if(arg_HOST_SOURCES)
    halyard_internal_add_host_module(${name}_host ${baseline} ${arg_HOST_SOURCES})
    target_link_libraries(${name}_host PRIVATE halyard_kernel_headers ${arg_HOST_LIBRARIES})
    target_compile_definitions(${name}_host PRIVATE ${arg_DEFINITIONS})
    target_include_directories(${name}_host PRIVATE ${arg_INCLUDE_DIRECTORIES})
  else()
    set(cpu_targets "")
  endif()
  foreach(target IN LISTS cpu_targets)
    set(module ${name}_host${${target}_suffix})
    list(APPEND inputs ${module})
    list(APPEND code --code cpu ${target} $<TARGET_FILE:${module}>)
    if(target STREQUAL baseline)
      continue()
    endif()
    halyard_internal_add_host_module(${module} ${target})
    if(compiled_once)
      list(JOIN object_patterns | pattern)
      target_sources(${module} PRIVATE
        "$<FILTER:$<TARGET_OBJECTS:${name}_host>,INCLUDE,/(${pattern})[.]o$>")
      set_target_properties(${name}_host PROPERTIES UNITY_BUILD OFF)
    endif()
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]]
      CALL halyard_internal_inherit ${module} ${name}_host [[${compiled_once}]])")
    # Editors and linters need each source once, and make must generate a source only once.
    set_target_properties(${module} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    add_dependencies(${module} ${name}_host)
    if(portable AND cpu_clang AND NOT CMAKE_CROSSCOMPILING)
      set(launcher ${driver} launch --clang=${cpu_clang} --cxx=${CMAKE_CXX_COMPILER}
                   ${arg_SOURCES_options} -- ${CMAKE_CXX_COMPILER_LAUNCHER})
      set_target_properties(${module} PROPERTIES CXX_COMPILER_LAUNCHER "${launcher}"
        CXX_SCAN_FOR_MODULES OFF DISABLE_PRECOMPILE_HEADERS ON UNITY_BUILD OFF)
    endif()
  endforeach()

  set(vulkan_options "")
  set(vulkan_inputs "")
  if(arg_SOURCES)
    foreach(kind cuda amdgpu)
      if(NOT ${kind}_clang)
        continue()
      endif()
      foreach(target file IN ZIP_LISTS ${kind}_targets ${kind}_files)
        halyard_internal_build(${work}/${file} ${kind} ${target}
          OPTIONS --clang=${${kind}_clang} ${arg_SOURCES_options} ${common} DEPENDS ${arg_SOURCES})
        list(APPEND inputs ${work}/${file})
        list(APPEND code --code ${kind} ${target} ${work}/${file})
        if(kind STREQUAL "cuda")
          set_property(GLOBAL APPEND PROPERTY HALYARD_PTX_FILES ${work}/${file})
        endif()
      endforeach()
    endforeach()
    if(arg_NO_TRANSLATION)
      message(STATUS "Halyard: the SOURCES of ${name} get no code for vulkan, as it asks.")
    elseif(vulkan_clang)
      set(vulkan_options --clang=${vulkan_clang} --translator=${translator} ${arg_SOURCES_options})
      set(vulkan_inputs ${arg_SOURCES} ${translator})
    endif()
  endif()
  if(arg_GLSL_SOURCES)
    find_program(HALYARD_GLSLC glslc REQUIRED)
    list(TRANSFORM arg_GLSL_OPTIONS PREPEND --glsl_options= OUTPUT_VARIABLE options)
    list(APPEND vulkan_options --glslc=${HALYARD_GLSLC} ${arg_GLSL_SOURCES_options} ${options})
  endif()
  if(vulkan_options)
    halyard_internal_build(${work}/spirv.bundle vulkan spirv
      OPTIONS ${vulkan_options} ${common} DEPENDS ${vulkan_inputs} ${arg_GLSL_SOURCES})
    list(APPEND inputs ${work}/spirv.bundle)
    list(APPEND code --code vulkan spirv ${work}/spirv.bundle)
  endif()

  set(bundle ${CMAKE_CURRENT_BINARY_DIR}/${name}.halyard)
  add_custom_command(OUTPUT ${bundle} ${work}/${name}.cc
    COMMAND ${driver} pack --output=${bundle} --source=${work}/${name}.cc ${architecture} ${code}
    DEPENDS ${inputs} ${driver_files} VERBATIM)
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
  list(TRANSFORM arg_DEFINITIONS PREPEND -D)
  list(TRANSFORM arg_INCLUDE_DIRECTORIES PREPEND -I)
  list(PREPEND arg_GLSL_OPTIONS ${arg_DEFINITIONS} ${arg_INCLUDE_DIRECTORIES})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON HALYARD_BUNDLE ${bundle}
    HALYARD_GLSL_SOURCES "${arg_GLSL_SOURCES}" HALYARD_GLSL_OPTIONS "${arg_GLSL_OPTIONS}")
endfunction()
