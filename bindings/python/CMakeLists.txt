# The package `halyard`, which can be imported from python/ of the build folder. pyproject.toml
# builds the same target for a wheel.
include(${PROJECT_SOURCE_DIR}/third_party/python.cmake)
if(NOT nanobind_FOUND)
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/halyard)

# A domain of its own shares no state with other modules that nanobind made.
nanobind_add_module(halyard_python NB_DOMAIN halyard NB_SUPPRESS_WARNINGS
  src/buffer.cc src/commands.cc src/convert.cc src/device.cc src/executable.cc src/import.cc
  src/info.cc src/interpreter.cc src/lease.cc src/memory_plan.cc src/module.cc src/queue.cc
  src/recorder.cc src/scalar.cc src/semaphore.cc src/tensor.cc src/transfer.cc)
halyard_set_options(halyard_python)
target_include_directories(halyard_python PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(halyard_python PRIVATE HALYARD_VERSION="${PROJECT_VERSION}")
target_link_libraries(halyard_python PRIVATE halyard absl::cleanup absl::function_ref absl::strings)
target_link_options(halyard_python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--wrap=__gxx_personality_v0)  # See the end of src/interpreter.cc.
set_target_properties(halyard_python PROPERTIES
  OUTPUT_NAME _core
  LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH_USE_LINK_PATH ON
  UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(SKBUILD)
  install(TARGETS halyard_python LIBRARY DESTINATION halyard)

  # They also cover the shared libraries that `auditwheel repair` adds.
  include(${PROJECT_SOURCE_DIR}/build_tools/package/licences.cmake)
  set(licences ${SKBUILD_METADATA_DIR}/licenses)
  set(parts)
  halyard_list_parts_of_library(parts)
  halyard_install_licences(${licences} ${parts})
  file(GLOB nanobind_licence ${NB_DIR}-*.dist-info/licenses/LICENSE)
  install(FILES ${nanobind_licence} DESTINATION ${licences} RENAME nanobind)
  # nanobind ships tsl::robin_map with its licence only at the top of each header.
  file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
  string(FIND "${header}" "#ifndef" end)
  string(SUBSTRING "${header}" 0 ${end} notice)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin_map "${notice}")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/robin_map DESTINATION ${licences})
  return()
endif()

file(MAKE_DIRECTORY ${package})
foreach(file __init__.py _core.pyi _errors.py _files.py _info.py _types.py py.typed)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/halyard/${file} ${package}/${file} SYMBOLIC)
endforeach()

# Python itself has no sanitizer's runtime. The module is built only for clang-tidy.
if(HALYARD_SANITIZE)
  return()
endif()

add_custom_target(halyard_python_stubs
  COMMAND ${Python_EXECUTABLE} -m nanobind.stubgen --quiet --import ${PROJECT_BINARY_DIR}/python
          --module halyard._core --output-file ${CMAKE_CURRENT_SOURCE_DIR}/halyard/_core.pyi
  DEPENDS halyard_python)
if(HALYARD_BUILD_PROGRAMS)
  add_subdirectory(tests)
endif()
