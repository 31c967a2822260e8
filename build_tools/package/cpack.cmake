# `cpack` in the build folder makes a tarball and a Debian package.

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_NAME halyard)
set(CPACK_PACKAGE_VERSION ${PROJECT_VERSION})
set(CPACK_PACKAGE_VENDOR Halyard)
set(CPACK_PACKAGE_FILE_NAME halyard-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GPU abstraction layer for inference engines")
set(CPACK_PACKAGE_DESCRIPTION
  "Runs an engine's own kernels on AMD and NVIDIA GPUs, on Vulkan and on the CPU.")
set(CPACK_PACKAGE_CONTACT Halyard CACHE STRING "The maintainer that the Debian package names")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "clang-22, g++, glslc, libvulkan1, lld-22, python3")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libamdhip64-5, libhsa-runtime64-1, mesa-vulkan-drivers")
file(CONFIGURE OUTPUT triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/triggers)

# What dpkg-shlibdeps cannot see: the files that users of the archive link, and the library of the
# kernels that halyard-llm embeds.
set(CPACK_HALYARD_NEEDED_FILES ${absl_CONFIG})
foreach(file IN LISTS library_files)
  string(REGEX REPLACE "[.]so[.0-9]+$" .so file ${file})
  list(APPEND CPACK_HALYARD_NEEDED_FILES ${file})
endforeach()
if(HALYARD_BUILD_PROGRAMS)
  get_directory_property(highway DIRECTORY ${PROJECT_SOURCE_DIR}/samples/llm
                         DEFINITION highway_LINK_LIBRARIES)
  file(REAL_PATH ${highway} highway)
  list(APPEND CPACK_HALYARD_NEEDED_FILES ${highway})
endif()
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/debian_depends.cmake)

include(CPack)
