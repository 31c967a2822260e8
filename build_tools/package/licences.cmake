# The notices that go with Halyard's binaries, from the installed packages' own files.

include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)

# Appends to the list a file of each package that the library links or takes code from.
function(halyard_list_parts_of_library list)
  halyard_sort_dependencies(halyard abseil files system)
  list(APPEND files ${absl_CONFIG} ${Boost_CONFIG} ${nlohmann_json_CONFIG})
  if(TARGET halyard_msgpack)
    list(APPEND files ${HALYARD_MSGPACK_INCLUDE_DIR}/msgpack.hpp)
  endif()
  if(TARGET halyard_amdgpu)
    list(APPEND files ${HALYARD_HSA_INCLUDE_DIR}/hsa/hsa.h)
  endif()
  if(TARGET halyard_hip)
    list(APPEND files ${HALYARD_HIP_INCLUDE_DIR}/hip/hip_runtime_api.h)
  endif()
  if(TARGET halyard_vulkan)
    list(APPEND files ${Vulkan_INCLUDE_DIR}/vulkan/vulkan_core.h)
  endif()
  set(${list} ${${list}} ${files} PARENT_SCOPE)
endfunction()

# Likewise for what only the programs take code from.
function(halyard_list_parts_of_programs list)
  get_directory_property(highway DIRECTORY ${PROJECT_SOURCE_DIR}/samples/llm
                         DEFINITION highway_INCLUDEDIR)
  set(files ${CLI11_CONFIG} ${GTest_CONFIG} ${rapidcheck_CONFIG} ${highway}/hwy/highway.h)
  if(TARGET halyard_vulkan)
    list(APPEND files ${HALYARD_VOLK_INCLUDE_DIR}/volk.c)
  endif()
  set(${list} ${${list}} ${files} PARENT_SCOPE)
endfunction()

# halyard_install_licences(<folder> <file>...): those of the packages that own the files.
function(halyard_install_licences folder)
  set(files ${ARGN})
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/copy_licences.sh)
  string(CONFIGURE [[
    set(folder "@folder@")
    set(files "@files@")
    cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
    execute_process(COMMAND "@script@" "$ENV{DESTDIR}${folder}" ${files}
                    ERROR_VARIABLE error RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
      message(WARNING "Add the missing licences to ${folder} before passing this on: ${error}")
    endif()
  ]] code @ONLY)
  install(CODE "${code}")
endfunction()
