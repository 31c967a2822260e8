# Read by CPack: adds the packages that own CPACK_HALYARD_NEEDED_FILES to Depends.

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

# Only the translator links LLVM, and the compile driver says what to install if that is missing.
set(SHLIBDEPS_EXECUTABLE dpkg-shlibdeps -xlibllvm22)

execute_process(COMMAND dpkg-query --search ${CPACK_HALYARD_NEEDED_FILES}
                OUTPUT_VARIABLE owners ERROR_VARIABLE error RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "A Debian package can depend only on the distribution's libraries, and "
                      "`cpack -G TGZ` makes the tarball alone. ${error}")
endif()
string(REGEX MATCHALL "[^\n]+" packages "${owners}")
list(TRANSFORM packages REPLACE ":.*" "")
list(REMOVE_DUPLICATES packages)
list(JOIN packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
