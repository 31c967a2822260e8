# The driver's tests with the compiler and the validator in HALYARD_SHADERC_DIR.

halyard_add_test(halyard_vulkan_current_glslc_test
  SOURCES current_glslc_test.cc testing/fixture.cc
  LIBRARIES halyard halyard_vulkan_shim absl::cleanup absl::strings)
target_compile_definitions(halyard_vulkan_current_glslc_test PRIVATE
  HALYARD_GLSLANG="${HALYARD_SHADERC_DIR}/bin/glslang"
  HALYARD_GLSLC="${HALYARD_CURRENT_GLSLC}"
  HALYARD_KERNEL_HEADERS="${PROJECT_SOURCE_DIR}/device_libs/include"
  HALYARD_SPIRV_AS="${HALYARD_SHADERC_DIR}/bin/spirv-as"
  HALYARD_SPIRV_LINK="${HALYARD_SHADERC_DIR}/bin/spirv-link")
target_compile_options(halyard_vulkan_current_glslc_test PRIVATE -Wno-missing-field-initializers)
if(HALYARD_ON_NEW_LAVAPIPE)
  add_test(NAME halyard_vulkan_current_glslc_test_new_lavapipe
    COMMAND ${HALYARD_ON_NEW_LAVAPIPE} $<TARGET_FILE:halyard_vulkan_current_glslc_test>
            --gtest_brief=1)
  set_tests_properties(halyard_vulkan_current_glslc_test_new_lavapipe PROPERTIES TIMEOUT 600)
endif()

# What loads must not depend on the validator's age. So the stage `vendors` compiles the driver
# again with the current SPIRV-Tools, and links its tests and the `halyard` command with that.
if(HALYARD_SANITIZE)
  return()
endif()

set(driver halyard_vulkan_current_validator)
add_library(${driver} OBJECT EXCLUDE_FROM_ALL)
halyard_set_options(${driver})
foreach(property SOURCES COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_LIBRARIES
                 UNITY_BUILD UNITY_BUILD_BATCH_SIZE)
  get_property(value TARGET halyard_vulkan PROPERTY ${property})
  set_property(TARGET ${driver} PROPERTY ${property} ${value})
endforeach()
target_include_directories(${driver} SYSTEM BEFORE PRIVATE ${HALYARD_SHADERC_DIR}/include)

# The linker takes from an archive only what is still missing. So these objects replace the driver
# in `halyard`, and the shared library replaces the system's SPIRV-Tools.
foreach(program halyard_vulkan_test halyard_tool)
  add_executable(${program}_current_validator EXCLUDE_FROM_ALL
    $<TARGET_OBJECTS:${program}> $<TARGET_OBJECTS:${driver}>)
  set_target_properties(${program}_current_validator PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${program}_current_validator PRIVATE
    ${HALYARD_SHADERC_DIR}/lib/libSPIRV-Tools.so)
endforeach()
get_property(libraries TARGET halyard_vulkan_test PROPERTY LINK_LIBRARIES)
target_link_libraries(halyard_vulkan_test_current_validator PRIVATE ${libraries})
target_link_libraries(halyard_tool_current_validator PRIVATE
  halyard_tool_lib halyard_tool_replay halyard_tool_trace)

add_test(NAME current_validator_build COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR}
  --target halyard_vulkan_test_current_validator halyard_tool_current_validator)
add_test(NAME current_validator_driver
  COMMAND halyard_vulkan_test_current_validator --gtest_brief=1)
add_test(NAME current_validator_released
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tools/halyard
    HALYARD_DEVICE=vulkan HALYARD_TOOL=$<TARGET_FILE:halyard_tool_current_validator>
    HALYARD_BUNDLE=$<TARGET_PROPERTY:tool_test_kernels,HALYARD_BUNDLE>
    ${Python3_EXECUTABLE} -B -m unittest released_test)
set_tests_properties(current_validator_build PROPERTIES
  FIXTURES_SETUP current_validator LABELS vendors TIMEOUT 1200)
set_tests_properties(current_validator_driver current_validator_released PROPERTIES
  FIXTURES_REQUIRED current_validator LABELS vendors TIMEOUT 600)
