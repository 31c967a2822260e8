include(${PROJECT_SOURCE_DIR}/third_party/llvm.cmake)
if(NOT TARGET halyard_llvm)
  return()
endif()

halyard_add_program(halyard-spirv
  SOURCES
    addresses.cc
    atomics.cc
    builtins.cc
    context.cc
    data.cc
    elements.cc
    error.cc
    expand.cc
    floats.cc
    instructions.cc
    integers.cc
    interface.cc
    lanes.cc
    main.cc
    memory.cc
    pointers.cc
    program.cc
    structure.cc
    tiles.cc
    translate.cc
    writer.cc
  LIBRARIES halyard_llvm)
target_include_directories(halyard-spirv PRIVATE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/device_libs/internal)
# Every kernel waits for this program to be built, and most of its time is in LLVM's library.
target_compile_options(halyard-spirv PRIVATE -O1 -fno-exceptions)
set_target_properties(halyard-spirv PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
