# halyard_add_archive(<name> PUBLIC <target>... [PRIVATE <target>...])
#
# One static library in lib/ of the build folder, with the objects of these targets and of all of
# Halyard's that they link. So users name one file, and its parts may call each other in a circle.
# The property HALYARD_DEPENDENCIES lists the other projects' libraries that it needs. Their
# targets must be found at the top level, or be global.
function(halyard_add_archive name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE")
  set(pending ${arg_PUBLIC} ${arg_PRIVATE})
  set(parts)
  set(dependencies)
  while(pending)
    list(POP_FRONT pending library)
    if(NOT library MATCHES "^halyard_")
      list(APPEND dependencies ${library})
      continue()
    endif()
    get_property(type TARGET ${library} PROPERTY TYPE)
    if(type STREQUAL "INTERFACE_LIBRARY")
      get_property(linked TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
    else()
      get_property(linked TARGET ${library} PROPERTY LINK_LIBRARIES)
      get_property(sources TARGET ${library} PROPERTY SOURCES)
      string(REGEX MATCHALL "TARGET_OBJECTS:[^>]+" included "${sources}")
      list(TRANSFORM included REPLACE "TARGET_OBJECTS:" "")
      list(APPEND parts ${library} ${included})
    endif()
    # CMake puts these marks round what was linked from another folder.
    list(FILTER linked EXCLUDE REGEX "^::@")
    list(APPEND pending ${linked})
  endwhile()
  list(REMOVE_DUPLICATES parts)
  list(REMOVE_DUPLICATES dependencies)

  list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_library(${name} STATIC ${objects})
  add_dependencies(${name} ${parts})
  halyard_set_options(${name})
  set_target_properties(${name} PROPERTIES
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    HALYARD_DEPENDENCIES "${dependencies}"
    LINKER_LANGUAGE CXX)
  # build_tools/package says what stands for these once it is installed.
  target_link_libraries(${name}
    PUBLIC "$<BUILD_INTERFACE:${arg_PUBLIC}>" PRIVATE "$<BUILD_INTERFACE:${dependencies}>")
endfunction()
