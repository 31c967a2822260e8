# The tests of the reader, and of how the builtin kernels are built.

# Gives a driver's test program refusal_test.cc, and builds the executables for that and for its
# share of drivers/common/constant_test.cc.
function(halyard_add_amd_tests test clang)
  foreach(name constants demanding)
    set(source ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name}.hip)
    set(file ${CMAKE_CURRENT_BINARY_DIR}/${name}.co)
    add_custom_command(OUTPUT ${file}
      COMMAND ${clang} -x hip --offload-arch=gfx90a --offload-device-only --no-gpu-bundle-output
              -mcode-object-version=4 -nogpuinc -nogpulib -O2 ${source} -o ${file}
      DEPENDS ${source} VERBATIM)
    string(TOUPPER ${name} macro)
    target_sources(${test} PRIVATE ${file})
    target_compile_definitions(${test} PRIVATE HALYARD_${macro}_FILE="${file}")
  endforeach()
  target_sources(${test} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../refusal_test.cc)
endfunction()

set(device_library ${PROJECT_SOURCE_DIR}/device_libs/amdgpu)
set(python ${Python3_EXECUTABLE} -B)
add_test(NAME amd_target_map COMMAND ${python} ${device_library}/target_map.py --check)
add_test(NAME amd_prebuilt COMMAND ${python} ${device_library}/build_binaries.py --check)
set_tests_properties(amd_prebuilt PROPERTIES SKIP_RETURN_CODE 77)

halyard_internal_find_amdgpu_clang()
get_property(clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
if(NOT clang)
  message(STATUS "Halyard: the tests of AMD code objects are left out, since they need clang.")
  return()
endif()
file(REAL_PATH ${clang} clang)
cmake_path(GET clang PARENT_PATH llvm_programs)

set(stock ${CMAKE_CURRENT_BINARY_DIR}/stock.co)
add_custom_command(OUTPUT ${stock}
  COMMAND ${clang} -x hip --offload-arch=gfx90a --offload-device-only --no-gpu-bundle-output
          -mcode-object-version=5 -nogpuinc -nogpulib -O1
          ${CMAKE_CURRENT_LIST_DIR}/stock.hip -o ${stock}
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/stock.hip VERBATIM)
halyard_add_test(halyard_amd_test
  SOURCES code_object_test.cc features_test.cc targets_test.cc ${stock}
  LIBRARIES halyard_amd_common LABELS sanitize)
target_compile_definitions(halyard_amd_test PRIVATE HALYARD_STOCK_OBJECT="${stock}"
  "HALYARD_EMBEDS_ALL_PREBUILT=$<STREQUAL:${HALYARD_AMDGPU_DEVICE_BINARY_TARGETS},prebuilt>")

add_executable(halyard_amd_describe testing/describe.cc)
halyard_set_options(halyard_amd_describe)
target_compile_options(halyard_amd_describe PRIVATE -O0)
target_link_libraries(halyard_amd_describe PRIVATE halyard_amd_common nlohmann_json::nlohmann_json)

add_test(NAME amd_reader COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/reader_test.py)
add_test(NAME amd_build COMMAND ${python} ${device_library}/build_test.py)
set(environment
  CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}
  PYTHONPATH=${device_library}
  HALYARD_CMAKE=${CMAKE_COMMAND}
  HALYARD_DESCRIBE=$<TARGET_FILE:halyard_amd_describe>
  HALYARD_HSA_INCLUDE_DIR=${HALYARD_HSA_INCLUDE_DIR}
  HALYARD_LLVM_PROGRAMS=${llvm_programs})
if(HALYARD_SIM_AMD AND TARGET halyard_hsa_headers AND NOT HALYARD_SANITIZE)
  list(APPEND environment HALYARD_SIMULATOR=$<TARGET_FILE:halyard_sim>)
endif()
set_tests_properties(amd_reader amd_build PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
# It compiles the library, as the tests of the packages do.
set_tests_properties(amd_build PROPERTIES LABELS packages TIMEOUT 1800)
