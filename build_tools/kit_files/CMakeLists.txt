set(programs
  halyard_tool halyard-bench halyard-cts halyard-cts-module halyard-cts-unload halyard-llm
  llm_random_model)
# Embedded in those programs and opened at run time, so their libraries are needed too.
set(kernels
  bench_kernels_host cts_host_kernels_host cts_portable_kernels_host llm_kernels_host)

if(HALYARD_DRIVER_VULKAN)
  # Since it links the loader, that is packed like any other library.
  add_executable(vulkan_versions vulkan_versions.cc)
  target_link_libraries(vulkan_versions PRIVATE absl::cleanup absl::str_format Vulkan::Vulkan)
  # NVIDIA's Vulkan driver needs these too, and a container may lack them.
  foreach(name libEGL.so.1 libXext.so.6)
    find_library(HALYARD_${name} ${name})
    if(HALYARD_${name})
      target_link_libraries(vulkan_versions PRIVATE -Wl,--no-as-needed ${HALYARD_${name}})
    endif()
  endforeach()
  halyard_set_options(vulkan_versions)
  list(APPEND programs vulkan_versions)
endif()

foreach(sample halyard-cublas halyard-tma)
  if(TARGET ${sample})
    list(APPEND programs ${sample})
  endif()
endforeach()

add_custom_target(halyard_kit_contents)
add_dependencies(halyard_kit_contents ${programs})

# The ggml backend goes with Debian's host, which has ggml's op tests.
set(ggml "")
if(HALYARD_GGML_DEBIAN_DIR AND TARGET ggml-halyard-0.27 AND TARGET ggml_flush_log)
  add_dependencies(halyard_kit_contents ggml-halyard-0.27 ggml_flush_log)
  list(APPEND kernels ggml-halyard-0.27)
  string(JOIN "\n" ggml $<TARGET_FILE:ggml-halyard-0.27> $<TARGET_FILE:ggml_flush_log>
    ${HALYARD_GGML_DEBIAN_DIR} ${Python3_EXECUTABLE})
endif()

# For pack.sh.
file(GENERATE OUTPUT ggml.txt CONTENT "${ggml}")
foreach(kind programs kernels)
  list(TRANSFORM ${kind} REPLACE ".+" "$<TARGET_FILE:\\0>\n" OUTPUT_VARIABLE lines)
  list(JOIN lines "" text)
  file(GENERATE OUTPUT ${kind}.txt CONTENT "${text}")
endforeach()
include(../package/licences.cmake)
set(parts)
halyard_list_parts_of_library(parts)
halyard_list_parts_of_programs(parts)
list(JOIN parts "\n" text)
file(GENERATE OUTPUT parts.txt CONTENT "${text}\n")

# Packing takes the libraries' licences from Debian's packages.
find_program(HALYARD_DPKG_QUERY dpkg-query)
if(HALYARD_DPKG_QUERY AND NOT HALYARD_SANITIZE)
  set(environment HALYARD_BUILD=${PROJECT_BINARY_DIR})
  if(TARGET halyard_sim AND HALYARD_KERNEL_CLANG)
    list(APPEND environment HALYARD_SIM=$<TARGET_FILE:halyard_sim>)
  endif()
  get_property(amdgpu_clang GLOBAL PROPERTY HALYARD_AMDGPU_CLANG)
  if(TARGET halyard_amdgpu AND TARGET halyard_hip AND HALYARD_SIM_AMD AND amdgpu_clang)
    list(APPEND environment HALYARD_SIM_AMD=$<TARGET_FILE:halyard_sim>)
  endif()
  add_test(NAME kit COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/kit_test.py)
  set_tests_properties(kit PROPERTIES ENVIRONMENT "${environment}" LABELS kit TIMEOUT 600)
endif()
