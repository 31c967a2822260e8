set(folder ${PROJECT_BINARY_DIR}/lib/halyard-kernel-stats)

add_library(halyard_kernel_stats_layer MODULE layer.cc)
halyard_set_options(halyard_kernel_stats_layer)
target_include_directories(halyard_kernel_stats_layer PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(halyard_kernel_stats_layer PRIVATE Vulkan::Headers)
target_compile_definitions(halyard_kernel_stats_layer PRIVATE VK_NO_PROTOTYPES)
target_compile_options(halyard_kernel_stats_layer PRIVATE -O0 -Wno-missing-field-initializers)
set_target_properties(halyard_kernel_stats_layer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
file(GENERATE OUTPUT ${folder}/layer.json CONTENT [[
{
  "file_format_version": "1.1.2",
  "layer": {
    "name": "VK_LAYER_HALYARD_kernel_stats",
    "type": "GLOBAL",
    "library_path": "./$<TARGET_FILE_NAME:halyard_kernel_stats_layer>",
    "api_version": "1.4.0",
    "implementation_version": "1",
    "description": "Reports the statistics of each compute pipeline"
  }
}
]])

halyard_add_program(halyard_kernel_stats OUTPUT_NAME halyard-kernel-stats
  SOURCES main.cc LIBRARIES halyard_tool_lib)
target_compile_definitions(halyard_kernel_stats PRIVATE HALYARD_STATS_LAYER_FOLDER="${folder}")
# The vendor's compiler takes all its time.
target_compile_options(halyard_kernel_stats PRIVATE -O0)
add_dependencies(halyard_kernel_stats halyard_kernel_stats_layer)

if(HALYARD_SIM_RADV)
  halyard_add_python_test(kernel_stats kernel_stats_test DEVICE vulkan LABELS radv
    LAUNCHER ${HALYARD_SIM_RADV} --
    ENVIRONMENT HALYARD_KERNEL_STATS=$<TARGET_FILE:halyard_kernel_stats>
                HALYARD_BUNDLE=$<TARGET_PROPERTY:cts_portable_kernels,HALYARD_BUNDLE>
                HALYARD_GLSLC=${HALYARD_GLSLC} HALYARD_TOOL=$<TARGET_FILE:halyard_tool>)
endif()
