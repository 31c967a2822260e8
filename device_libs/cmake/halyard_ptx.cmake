# The PTX part of halyard_add_kernels().

# Every driver from CUDA 12.0 on compiles sm_50, for any GPU that it supports. sm_80 has cp.async.
set(HALYARD_PTX_TARGETS "sm_50;sm_80" CACHE STRING
  "Architectures to build PTX for; those after sm_90a name a PTX version, as in sm_120+ptx87")

# Sets HALYARD_KERNEL_CLANG to a clang that can build for NVIDIA GPUs, or says why there is none.
# Before version 20, a pointer to workgroup memory does not convert to an ordinary one.
function(halyard_internal_find_clang)
  get_property(searched GLOBAL PROPERTY HALYARD_SEARCHED_FOR_CLANG)
  if(searched)
    return()
  endif()
  set_property(GLOBAL PROPERTY HALYARD_SEARCHED_FOR_CLANG ON)
  find_program(HALYARD_KERNEL_CLANG NAMES clang-22 clang-21 clang-20 clang)
  if(HALYARD_KERNEL_CLANG)
    execute_process(COMMAND ${HALYARD_KERNEL_CLANG} -dumpversion OUTPUT_VARIABLE version)
    execute_process(COMMAND ${HALYARD_KERNEL_CLANG} -print-targets OUTPUT_VARIABLE targets)
  endif()
  if(NOT HALYARD_KERNEL_CLANG OR version VERSION_LESS 20 OR NOT targets MATCHES nvptx64)
    set_property(CACHE HALYARD_KERNEL_CLANG PROPERTY VALUE HALYARD_KERNEL_CLANG-NOTFOUND)
    message(STATUS "Halyard: kernels get no PTX and will not run on cuda, since no clang 20 or "
                   "later with the nvptx64 target was found. Set HALYARD_KERNEL_CLANG to one.")
  endif()
endfunction()

# Builds the sources into one PTX file for each target, and appends the files and the bundler's
# options to the two named lists. The global property HALYARD_PTX_FILES collects all such files.
function(halyard_internal_add_ptx work sources defines inputs_list options_list)
  halyard_internal_find_clang()
  if(NOT HALYARD_KERNEL_CLANG)
    return()
  endif()
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH device_libs)
  foreach(target IN LISTS HALYARD_PTX_TARGETS)
    if(NOT target MATCHES "[+]")
      string(APPEND target +ptx80)
    endif()
    if(NOT target MATCHES "^(sm_[0-9]+[af]?)([+]ptx[0-9]+)$")
      message(FATAL_ERROR "HALYARD_PTX_TARGETS takes sm_80 or sm_120+ptx87, not ${target}")
    endif()
    set(architecture ${CMAKE_MATCH_1})
    # The path keeps an installed toolkit from having a say.
    set(clang ${HALYARD_KERNEL_CLANG} --target=nvptx64-nvidia-cuda -march=${architecture}
      --cuda-feature=${CMAKE_MATCH_2} -nogpulib --cuda-path=/nonexistent -O3)

    # PTX files cannot be joined, so the sources meet as bitcode.
    set(parts)
    set(link)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source)
      list(LENGTH parts index)
      set(part ${work}/${architecture}_${index}.bc)
      add_custom_command(OUTPUT ${part}
        COMMAND ${clang} -std=c++20 -ffreestanding -fno-exceptions -fno-rtti ${defines}
                -isystem ${device_libs}/freestanding -I ${device_libs}/include
                -I ${CMAKE_CURRENT_SOURCE_DIR} -MD -MF ${part}.d -emit-llvm -c -o ${part} ${source}
        DEPENDS ${source} DEPFILE ${part}.d VERBATIM)
      list(APPEND parts ${part})
      list(APPEND link -Xclang -mlink-bitcode-file -Xclang ${part})
    endforeach()
    set(ptx ${work}/${architecture}.ptx)
    add_custom_command(OUTPUT ${ptx}
      COMMAND ${clang} ${link} -S -o ${ptx} -x c++ /dev/null DEPENDS ${parts} VERBATIM)

    set_property(GLOBAL APPEND PROPERTY HALYARD_PTX_FILES ${ptx})
    list(APPEND ${inputs_list} ${ptx})
    list(APPEND ${options_list} --ptx ${architecture} ${ptx})
  endforeach()
  set(${inputs_list} ${${inputs_list}} PARENT_SCOPE)
  set(${options_list} ${${options_list}} PARENT_SCOPE)
endfunction()
