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

# halyard_add_spills_tests(<name> <label> <TOLERATED of spills_test.py> <kernels' target>...)
function(halyard_add_spills_tests name label tolerated)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_PROPERTY:\\0,HALYARD_BUNDLE>")
  list(JOIN ARGN : bundles)
  set(command ${CMAKE_COMMAND} -E env BUNDLES=${bundles} "TOLERATED=${tolerated}")
  set(script ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/spills_test.py)
  add_test(NAME ${name}_spills_test COMMAND ${command} PTXAS=${HALYARD_PTXAS} ${script} NativeTest)
  set_tests_properties(${name}_spills_test PROPERTIES LABELS "${label}" TIMEOUT 1200)
  if(COMMAND halyard_add_radv_test)
    foreach(card navi31 gfx1150)
      halyard_add_radv_test(${name}_spills ${card} ""
        ${command} KERNEL_STATS=$<TARGET_FILE:halyard_kernel_stats> ${script} RadvTest)
    endforeach()
  endif()
endfunction()

halyard_add_spills_tests(llm "" "" llm_kernels)
if(TARGET ggml_matvec_kernels)
  get_directory_property(bundles DIRECTORY ${PROJECT_SOURCE_DIR}/integrations/ggml DEFINITION bundles)
  # docs/ggml.md has the sizes of these spills.
  halyard_add_spills_tests(ggml ggml
    ".*: (sgpr_spill_count|Spilled SGPRs)|matvec_wide_q[235]_k: stack frame|gfx9-generic matvec_wide_.*"
    ${bundles})
endif()
