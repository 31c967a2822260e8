# The compile driver, halyard_add_kernels(), and the translator from C++ to SPIR-V.

include(halyard_add_kernels.cmake)

# `halyard compile` finds the driver here until it is installed.
if(HALYARD_BUILD_PROGRAMS)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/halyard)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/halyard_compile.py
       ${PROJECT_BINARY_DIR}/share/halyard/halyard_compile.py SYMBOLIC)
endif()

# The translator runs on the machine that builds, and LLVM's libraries have no sanitizer.
if(HALYARD_TRANSLATION AND NOT CMAKE_CROSSCOMPILING)
  set(HALYARD_SANITIZE "")
  add_subdirectory(spirv)
endif()
if(TARGET halyard-spirv AND NOT HALYARD_INSTALL)
  set_target_properties(halyard-spirv PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
