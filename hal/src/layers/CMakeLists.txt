# halyard_add_layer(<name> SOURCES <file>... [LIBRARIES <library>...])
#
# A part of the core that is compiled apart from the rest.
function(halyard_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_library(${name} OBJECT ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE halyard_driver_contract Boost::headers ${arg_LIBRARIES})
  halyard_set_options(${name})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_sources(halyard_core PRIVATE $<TARGET_OBJECTS:${name}>)
  target_link_libraries(halyard_core PRIVATE ${arg_LIBRARIES})
endfunction()

halyard_add_layer(halyard_layers
  SOURCES call.cc claims.cc output_file.cc perform.cc probes.cc stack.cc)
add_subdirectory(../capture capture)
add_subdirectory(../check check)
add_subdirectory(../trace trace)
