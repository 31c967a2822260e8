foreach(name contract docs layout)
  add_test(NAME check_${name}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
endforeach()

# Adds a line to `bundles` for each bundle in the folder and below it.
function(halyard_list_spirv_bundles folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(bundle ${target} HALYARD_BUNDLE)
    if(bundle)
      get_property(sources TARGET ${target} PROPERTY HALYARD_GLSL_SOURCES)
      get_property(options TARGET ${target} PROPERTY HALYARD_GLSL_OPTIONS)
      string(APPEND bundles "${bundle}\t${options}\t${sources}\n")
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    halyard_list_spirv_bundles(${child})
  endforeach()
  set(bundles "${bundles}" PARENT_SCOPE)
endfunction()

if(HALYARD_DRIVER_VULKAN AND HALYARD_SHADERC_DIR)
  set(bundles "")
  halyard_list_spirv_bundles(${PROJECT_SOURCE_DIR})
  file(GENERATE OUTPUT spirv_bundles.tsv CONTENT "${bundles}")
  add_test(NAME check_spirv
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tools/compiler
      HALYARD_BUILD=${PROJECT_BINARY_DIR} HALYARD_GLSLC=${HALYARD_GLSLC}
      HALYARD_SHADERC_DIR=${HALYARD_SHADERC_DIR}
      ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/spirv_test.py)
endif()
