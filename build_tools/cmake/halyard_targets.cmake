# How Halyard's own targets are made. Nothing here changes a setting outside those targets.

function(halyard_set_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -fno-semantic-interposition
    $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>
    $<$<BOOL:${HALYARD_WARNINGS_AS_ERRORS}>:-Werror>)
  if(HALYARD_SANITIZE)
    target_compile_options(${target} PRIVATE
      -fsanitize=${HALYARD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PUBLIC -fsanitize=${HALYARD_SANITIZE})
  endif()
endfunction()

# halyard_add_library(<name> SOURCES <file>... [PUBLIC <library>...] [PRIVATE <library>...])
function(halyard_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  halyard_set_options(${name})
endfunction()

# Lets the target's sources include a text file as a string literal, under its name with ".inc".
function(halyard_embed_text target file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  cmake_path(GET file FILENAME name)
  file(READ ${file} text)
  file(CONFIGURE OUTPUT generated/${name}.inc CONTENT [[R"text(@text@)text"]] @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()

# halyard_add_program(<name> SOURCES <file>... LIBRARIES <library>... [OUTPUT_NAME <file name>])
#
# A command in bin/ of the build folder.
function(halyard_add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OUTPUT_NAME" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  if(arg_OUTPUT_NAME)
    set_target_properties(${name} PROPERTIES OUTPUT_NAME ${arg_OUTPUT_NAME})
  endif()
  halyard_set_options(${name})
  if(HALYARD_SANITIZE)
    # A command's own files mostly parse flags, and instrumented code is slow to optimize.
    target_compile_options(${name} PRIVATE -O0)
  endif()
endfunction()

# halyard_add_test(<name> SOURCES <file>... LIBRARIES <library>... [LABELS <label>...])
#
# A GoogleTest program, run as one CTest test. The label `sanitize` puts it in the sanitizer runs.
function(halyard_add_test name)
  if(NOT HALYARD_BUILD_PROGRAMS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;LABELS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main)
  halyard_set_options(${name})
  # Optimizing assertions takes far longer than running them.
  target_compile_options(${name} PRIVATE -O0)
  # Parsing the headers is most of what one file costs.
  list(LENGTH arg_SOURCES count)
  if(count GREATER 1)
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
  endif()
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}" TIMEOUT 600)
endfunction()

# Disables a test that runs C++ kernels on the device, if that is Vulkan and they are not translated.
function(halyard_needs_cpp_kernels test uri)
  if(uri MATCHES "^vulkan" AND NOT HALYARD_TEST_VULKAN)
    set_tests_properties(${test} PROPERTIES DISABLED ON)
  endif()
endfunction()

# halyard_add_cts_run(<name> <uri> [PROGRAM <target>] [LAUNCHER <word>...] [SUITES <suite>...]
#                     [EXCEPT <pattern>...] [LABELS <label>...] [DRIVER_ONLY] [THOROUGH])
#
# A CTest test that runs halyard-cts, or another program with its flags, on one device.
#
#   SUITES       runs only these, named without "Test"
#   EXCEPT       leaves out the cases that match, as in --gtest_filter
#   LABELS       `sanitize` adds it to the asan stage; a later stage's name moves it out of the gate
#   DRIVER_ONLY  leaves out the suites that do not depend on the driver, which cts_cpu runs
#   THOROUGH     also adds <name>_thorough, with that flag and the label `long`
function(halyard_add_cts_run name uri)
  cmake_parse_arguments(PARSE_ARGV 2 arg
    "DRIVER_ONLY;THOROUGH" "PROGRAM" "LAUNCHER;SUITES;EXCEPT;LABELS")
  if(NOT arg_PROGRAM)
    set(arg_PROGRAM halyard-cts)
  endif()
  set(command ${arg_LAUNCHER} $<TARGET_FILE:${arg_PROGRAM}> --device ${uri})
  list(TRANSFORM arg_SUITES APPEND Test.*)
  list(JOIN arg_SUITES : filter)
  if(arg_EXCEPT)
    list(JOIN arg_EXCEPT : excepted)
    string(APPEND filter -${excepted})
  endif()
  if(filter)
    list(APPEND command --gtest_filter=${filter})
  endif()
  if(arg_DRIVER_ONLY)
    list(APPEND command --driver-only)
  endif()
  add_test(NAME ${name} COMMAND ${command})
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}" TIMEOUT 1200)
  halyard_needs_cpp_kernels(${name} ${uri})
  if(arg_THOROUGH AND NOT HALYARD_SANITIZE)
    add_test(NAME ${name}_thorough COMMAND ${command} --thorough)
    set_tests_properties(${name}_thorough PROPERTIES LABELS long TIMEOUT 3600)
    halyard_needs_cpp_kernels(${name}_thorough ${uri})
  endif()
endfunction()
