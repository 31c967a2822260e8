halyard_add_library(halyard_vulkan
  SOURCES
    adapt.cc
    address_flow.cc
    argument_pool.cc
    blocks.cc
    buffer.cc
    builtins.cc
    commands.cc
    constants.cc
    context.cc
    copy_engines.cc
    device.cc
    device_features.cc
    driver.cc
    encoder.cc
    executable.cc
    grammar.cc
    jobs.cc
    known_features.cc
    library.cc
    load_guard.cc
    loop_check.cc
    loop_exits.cc
    matrices.cc
    memory_types.cc
    module.cc
    module_limits.cc
    newer_rules.cc
    normalize.cc
    parent_threads.cc
    physical_device.cc
    pipeline.cc
    program.cc
    queue.cc
    recording.cc
    recording_pool.cc
    reflection.cc
    requirements.cc
    rewriter.cc
    stand_in.cc
    translated.cc
    type_sizes.cc
    validation.cc
    wide_clock.cc
    work.cc
    workgroup.cc
  PUBLIC halyard_device_internal halyard_driver_contract
  PRIVATE halyard_driver_common SPIRV-Tools-static Vulkan::Headers SPIRV-Headers::SPIRV-Headers)
halyard_embed_text(halyard_vulkan ${PROJECT_SOURCE_DIR}/device_libs/vulkan/fill.spvasm)
halyard_embed_text(halyard_vulkan ${PROJECT_SOURCE_DIR}/device_libs/vulkan/widen_timestamp.spvasm)
target_compile_definitions(halyard_vulkan PRIVATE VK_NO_PROTOTYPES)
# Vulkan's structures are meant to be zero but for the members that are named.
target_compile_options(halyard_vulkan PRIVATE -Wno-missing-field-initializers)
# One translation unit builds in a fraction of the time, and lets the submission path be inlined.
set_target_properties(halyard_vulkan PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(HALYARD_BUILD_PROGRAMS)
  find_program(HALYARD_GLSLC glslc REQUIRED)
  find_program(HALYARD_SPIRV_AS spirv-as REQUIRED)
  find_program(HALYARD_SPIRV_LINK spirv-link REQUIRED)

  # It has the loader's name, so it stays in a folder that only its test searches.
  add_library(halyard_vulkan_shim SHARED testing/loader_shim.cc)
  halyard_set_options(halyard_vulkan_shim)
  target_link_libraries(halyard_vulkan_shim PUBLIC Vulkan::Headers PRIVATE ${CMAKE_DL_LIBS})
  target_include_directories(halyard_vulkan_shim PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_definitions(halyard_vulkan_shim
    PUBLIC VK_NO_PROTOTYPES PRIVATE HALYARD_REAL_LOADER="${Vulkan_LIBRARY}")
  set_target_properties(halyard_vulkan_shim PROPERTIES
    OUTPUT_NAME vulkan SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY shim)

  halyard_add_test(halyard_vulkan_test
    SOURCES
      address_flow_test.cc
      buffer_test.cc
      commands_test.cc
      copy_engines_test.cc
      driver_test.cc
      encoder_test.cc
      executable_test.cc
      jobs_test.cc
      loop_check_test.cc
      module_limits_test.cc
      native_test.cc
      process_test.cc
      queue_test.cc
      reflection_test.cc
      requirements_test.cc
      testing/fixture.cc
      validation_test.cc
      wide_clock_test.cc
    LIBRARIES halyard halyard_device_internal halyard_vulkan_shim SPIRV-Tools-static absl::cleanup
              absl::strings)
  target_compile_definitions(halyard_vulkan_test PRIVATE
    HALYARD_GLSLC="${HALYARD_GLSLC}"
    HALYARD_KERNEL_HEADERS="${PROJECT_SOURCE_DIR}/device_libs/include"
    HALYARD_SPIRV_AS="${HALYARD_SPIRV_AS}"
    HALYARD_SPIRV_LINK="${HALYARD_SPIRV_LINK}")
  target_compile_options(halyard_vulkan_test PRIVATE -O0 -Wno-missing-field-initializers)
  set_target_properties(halyard_vulkan_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

  if(TARGET halyard-spirv)
    halyard_add_kernels(vulkan_translated_kernels
      SOURCES testing/translated.cc HOST_TARGETS PTX_TARGETS AMDGPU_TARGETS)
    target_sources(halyard_vulkan_test PRIVATE translated_test.cc)
    target_link_libraries(halyard_vulkan_test PRIVATE vulkan_translated_kernels)
  endif()

  if(HALYARD_SHADERC_DIR)
    include(testing/current_tools.cmake)
  endif()
endif()
