# Where the builtin kernels' code objects come from. docs/amd-targets.md is the guide.

set(HALYARD_AMDGPU_DEVICE_BINARY_BUILD_MODE prebuilt CACHE STRING
  "prebuilt: embed the checked-in builtin kernels; source: compile them")
set_property(CACHE HALYARD_AMDGPU_DEVICE_BINARY_BUILD_MODE PROPERTY STRINGS prebuilt source)
set(HALYARD_AMDGPU_DEVICE_BINARY_TARGETS prebuilt CACHE STRING
  "AMD targets and families to embed builtin kernels for")
set(HALYARD_AMDGPU_DEVICE_BINARY_TOOLCHAIN "" CACHE PATH
  "The ROCm or LLVM folder that compiles the builtin kernels; empty to search for one")

# Adds the command that builds the files into the folder.
function(halyard_internal_build_device_binaries folder targets files)
  set(toolchain ${HALYARD_AMDGPU_DEVICE_BINARY_TOOLCHAIN})
  if(NOT toolchain)
    halyard_internal_find_amdgpu_clang()
    get_property(clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
    if(NOT clang)
      message(FATAL_ERROR "Building the AMD builtin kernels from source needs clang and lld. Set "
                          "HALYARD_AMDGPU_DEVICE_BINARY_TOOLCHAIN to a ROCm or an LLVM folder.")
    endif()
    file(REAL_PATH ${clang} clang)
    cmake_path(SET toolchain NORMALIZE ${clang}/../..)
  endif()
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  add_custom_command(OUTPUT ${files}
    COMMAND Python3::Interpreter -B ${here}/build_binaries.py
            --output-dir ${folder} --targets "${targets}" --rocm-path ${toolchain}
    DEPENDS ${here}/build_binaries.py ${here}/kernels.cc ${here}/kernels.h ${here}/link.ld
            ${here}/target_map.py ${here}/../internal/halyard/internal/reference.h
    VERBATIM)
endfunction()

# Sets the variables to the folder of the code objects, their targets and their files.
function(halyard_amdgpu_device_binaries folder_variable targets_variable files_variable)
  halyard_internal_expand_amdgpu_targets("${HALYARD_AMDGPU_DEVICE_BINARY_TARGETS}" targets)
  if(NOT targets)
    message(FATAL_ERROR "HALYARD_AMDGPU_DEVICE_BINARY_TARGETS names no target")
  endif()
  list(TRANSFORM targets REPLACE ":" "_" OUTPUT_VARIABLE files)
  list(TRANSFORM files APPEND .co)

  if(HALYARD_AMDGPU_DEVICE_BINARY_BUILD_MODE STREQUAL "prebuilt")
    set(folder ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/prebuilt)
    list(TRANSFORM files PREPEND ${folder}/)
    foreach(target file IN ZIP_LISTS targets files)
      if(NOT EXISTS ${file})
        message(FATAL_ERROR "There are no prebuilt builtin kernels for ${target}. Set "
                            "HALYARD_AMDGPU_DEVICE_BINARY_BUILD_MODE to source.")
      endif()
    endforeach()
  elseif(HALYARD_AMDGPU_DEVICE_BINARY_BUILD_MODE STREQUAL "source")
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/device_binaries)
    list(TRANSFORM files PREPEND ${folder}/)
    halyard_internal_build_device_binaries(${folder} "${targets}" "${files}")
  else()
    message(FATAL_ERROR "HALYARD_AMDGPU_DEVICE_BINARY_BUILD_MODE takes prebuilt or source, not "
                        "'${HALYARD_AMDGPU_DEVICE_BINARY_BUILD_MODE}'")
  endif()
  set(${folder_variable} ${folder} PARENT_SCOPE)
  set(${targets_variable} ${targets} PARENT_SCOPE)
  set(${files_variable} ${files} PARENT_SCOPE)
endfunction()
