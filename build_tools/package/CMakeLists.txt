# What `cmake --install` puts in a prefix. No installed file names the prefix, so it can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(dependencies.cmake)
include(licences.cmake)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/halyard)
set(kernel_folder ${CMAKE_INSTALL_DATADIR}/halyard)
set(translator ${CMAKE_INSTALL_BINDIR}/halyard-spirv)
set(compiler ${PROJECT_SOURCE_DIR}/tools/compiler)
set(device_libs ${PROJECT_SOURCE_DIR}/device_libs)

# Writes and installs a pkg-config file.
function(halyard_install_pc name description requires libraries)
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  list(JOIN requires ", " requires)
  list(REMOVE_ITEM libraries "")
  list(TRANSFORM libraries PREPEND -l)
  list(JOIN libraries " " libraries)
  configure_file(halyard.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

function(halyard_install_archive target export_name pc_name description)
  halyard_sort_dependencies(${target} abseil files system)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${export_name})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES
    "$<INSTALL_INTERFACE:${abseil};Threads::Threads;${system}>")
  install(TARGETS ${target} EXPORT cxx INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

  get_property(archive TARGET ${target} PROPERTY OUTPUT_NAME)
  halyard_names_of_libraries("${files}" names)
  list(TRANSFORM abseil REPLACE "absl::(.+)" "absl_\\1 = ${absl_VERSION}")
  halyard_install_pc(${pc_name} ${description} "${abseil}" "${archive};${names};${system};pthread")
endfunction()

# The libraries.
set_target_properties(halyard_plugin PROPERTIES OUTPUT_NAME halyard_plugin)
halyard_install_archive(halyard halyard halyard "The C++ API, with the core and the drivers")
halyard_install_archive(halyard_plugin plugin halyard-plugin "The contract for driver plugins")
set_target_properties(halyard_c PROPERTIES EXPORT_NAME c INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS halyard_c EXPORT c INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
halyard_install_pc(halyard-c "The C API" "" halyard)
install(
  DIRECTORY ${PROJECT_SOURCE_DIR}/hal/include/ ${PROJECT_SOURCE_DIR}/bindings/c/include/
            ${device_libs}/include/ ${device_libs}/internal/halyard
  TYPE INCLUDE)

# The compile driver. It has the kernel headers in a folder of their own, since a compiler for a GPU
# must not see the system's headers, which the other copy may be among.
install(DIRECTORY ${compiler}/halyard_compiler ${device_libs}/freestanding ${device_libs}/include
        DESTINATION ${kernel_folder} PATTERN __pycache__ EXCLUDE)
install(FILES ${compiler}/halyard_add_kernels.cmake ${compiler}/halyard_compile.py
        DESTINATION ${kernel_folder})
install(FILES ${device_libs}/amdgpu/target_map.py DESTINATION ${kernel_folder}/amdgpu)
if(TARGET halyard-spirv)
  set_target_properties(halyard-spirv PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS halyard-spirv)
endif()

# find_package(halyard).
halyard_sort_dependencies(halyard abseil library_files system)
halyard_names_of_libraries("${library_files}" library_names)
configure_package_config_file(halyard-config.cmake.in halyard-config.cmake
  INSTALL_DESTINATION ${config_folder} PATH_VARS kernel_folder translator NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(halyard-config-version.cmake
  VERSION ${PROJECT_VERSION} COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/halyard-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/halyard-config-version.cmake
        DESTINATION ${config_folder})
foreach(set c cxx)
  install(EXPORT ${set} NAMESPACE halyard:: FILE ${set}_targets.cmake DESTINATION ${config_folder})
endforeach()

set(parts)
halyard_list_parts_of_library(parts)
if(TARGET halyard-spirv)
  list(APPEND parts ${HALYARD_LLVM_LIBRARY})
endif()
if(HALYARD_BUILD_PROGRAMS)
  include(programs.cmake)
  halyard_list_parts_of_programs(parts)
endif()
halyard_install_licences(${CMAKE_INSTALL_DOCDIR}/licences ${parts})
if(PROJECT_IS_TOP_LEVEL)
  include(cpack.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL AND HALYARD_BUILD_PROGRAMS)
  add_subdirectory(tests)
endif()
