# The builtin kernel's assembly, as a string literal.
set(fill ${PROJECT_SOURCE_DIR}/device_libs/vulkan/fill.spvasm)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fill})
file(READ ${fill} assembly)
file(CONFIGURE OUTPUT generated/fill.spvasm.inc CONTENT [[R"spvasm(@assembly@)spvasm"]] @ONLY)

halyard_add_library(halyard_vulkan
  SOURCES
    argument_pool.cc
    buffer.cc
    builtins.cc
    commands.cc
    context.cc
    device.cc
    device_features.cc
    driver.cc
    encoder.cc
    executable.cc
    library.cc
    module.cc
    physical_device.cc
    pipeline.cc
    queue.cc
    recording.cc
    recording_pool.cc
    reflection.cc
    workgroup.cc
  PUBLIC halyard_driver_contract
  PRIVATE SPIRV-Tools-static Vulkan::Headers spirv-cross-core ${CMAKE_DL_LIBS})
target_include_directories(halyard_vulkan PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(halyard_vulkan PRIVATE VK_NO_PROTOTYPES)
# Vulkan's structures are meant to be zero but for the members that are named.
target_compile_options(halyard_vulkan PRIVATE -Wno-missing-field-initializers)
# One translation unit builds in a fraction of the time, and lets the submission path be inlined.
set_target_properties(halyard_vulkan PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
