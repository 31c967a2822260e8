if(NOT TARGET halyard_cuda OR NOT HALYARD_NVCC)
  message(STATUS "Halyard: samples/tma is left out; it needs the cuda driver and nvcc.")
  return()
endif()

set(ptx ${CMAKE_CURRENT_BINARY_DIR}/tiles.ptx)
add_custom_command(OUTPUT ${ptx}
  COMMAND ${HALYARD_NVCC} -ptx -arch=sm_90 -I ${PROJECT_SOURCE_DIR} -o ${ptx}
          ${CMAKE_CURRENT_SOURCE_DIR}/tiles.cu
  DEPENDS tiles.cu tiles.h VERBATIM)
halyard_add_program(halyard-tma SOURCES main.cc ${ptx}
  LIBRARIES halyard halyard_cuda_headers ${CMAKE_DL_LIBS})
target_include_directories(halyard-tma PRIVATE ${PROJECT_SOURCE_DIR})
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS TILES_PTX="${ptx}" OBJECT_DEPENDS ${ptx})

add_test(NAME tma_sample COMMAND halyard_sim cuda --target sm_90 -- $<TARGET_FILE:halyard-tma>)
