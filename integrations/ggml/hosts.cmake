# Finds what a build for one ggml needs.

# ggml_inspect_host(<folder>)
#
# Sets `release` to X.Y, `release_number` to 100 X + Y, and `headers` to the include folders. The
# folder is a checkout of ggml or of a program that has it in ggml/, or the prefix of a package.
# `release` is empty if the backend is not to be built for the folder.
function(ggml_inspect_host folder)
  set(release "" PARENT_SCOPE)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_SOURCE_DIR} NORMALIZE)
  if(EXISTS ${folder}/ggml/src/ggml-backend-impl.h)
    set(folder ${folder}/ggml)
  endif()
  set(is_checkout OFF)
  if(EXISTS ${folder}/src/ggml-backend-impl.h)
    set(is_checkout ON)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/CMakeLists.txt)
    file(READ ${folder}/CMakeLists.txt text)
    set(pattern "GGML_VERSION_MAJOR ([0-9]+)\\)[^(]*\\(GGML_VERSION_MINOR ([0-9]+)")
  else()
    file(GLOB text ${folder}/lib*/libggml-base.so.*.* ${folder}/lib/*/libggml-base.so.*.*)
    set(pattern "libggml-base[.]so[.]([0-9]+)[.]([0-9]+)")
  endif()
  if(NOT EXISTS ${folder}/include/ggml-backend.h OR NOT text MATCHES "${pattern}")
    message(FATAL_ERROR "HALYARD_GGML_HOSTS: ${folder} is neither a checkout of ggml nor a prefix "
                        "with include/ggml-backend.h and libggml-base.")
  endif()
  set(release ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
  math(EXPR number "100 * ${CMAKE_MATCH_1} + ${CMAKE_MATCH_2}")
  if(TARGET ggml-halyard-${release})
    message(STATUS "Halyard: ${folder} is passed over, since an earlier host has ggml ${release}.")
    return()
  elseif(number LESS 12)
    message(FATAL_ERROR "HALYARD_GGML_HOSTS: ${folder} has ggml ${release}, and 0.12 is needed.")
  elseif(number EQUAL 12 OR number EQUAL 27)
    # These are the releases that the tests run on, and that private_types.h describes.
  elseif(is_checkout)
    message(WARNING "The ggml backend is tested with ggml 0.12 and 0.27, and ${folder} has "
                    "${release}. Run its test-backend-ops before you rely on the backend.")
  else()
    message(WARNING "The ggml backend is left out for ${folder}. The private types of packages are "
                    "known for ggml 0.12 and 0.27, so ${release} needs a checkout.")
    return()
  endif()

  # A prefix has other headers too, which must not replace the system's.
  set(headers ${CMAKE_CURRENT_BINARY_DIR}/ggml-${release})
  file(MAKE_DIRECTORY ${headers})
  file(GLOB files ${folder}/include/ggml*.h ${folder}/include/gguf.h)
  foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    configure_file(${file} ${headers}/${name} COPYONLY)
  endforeach()
  if(is_checkout)
    list(APPEND headers ${folder}/src)
  endif()
  set(release "${release}" PARENT_SCOPE)
  set(release_number ${number} PARENT_SCOPE)
  set(headers ${headers} PARENT_SCOPE)
endfunction()
