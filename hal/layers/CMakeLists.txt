halyard_add_library(halyard_layers SOURCES builtin.cc claims.cc output_file.cc
  PRIVATE halyard_core halyard_driver_contract Boost::headers)
set_target_properties(halyard_layers PROPERTIES UNITY_BUILD ON)

# halyard_add_layer(<name> SOURCES <file>... [LIBRARIES <library>...])
function(halyard_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_library(${name} OBJECT ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE halyard_driver_contract Boost::headers ${arg_LIBRARIES})
  halyard_set_options(${name})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_sources(halyard_layers PRIVATE $<TARGET_OBJECTS:${name}>)
  target_link_libraries(halyard_layers PRIVATE ${arg_LIBRARIES})
endfunction()

foreach(layer capture check trace)
  string(TOUPPER ${layer} upper)
  target_compile_definitions(halyard_layers PRIVATE
    HALYARD_HAS_${upper}=$<BOOL:${HALYARD_LAYER_${upper}}>)
  if(HALYARD_LAYER_${upper})
    add_subdirectory(${layer})
  endif()
endforeach()
