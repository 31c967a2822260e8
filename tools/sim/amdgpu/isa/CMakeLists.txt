halyard_add_library(halyard_sim_isa
  SOURCES
    address_space.cc byte_ranges.cc decoder.cc grid.cc kernel.cc lds.cc wave.cc workgroup.cc
    instructions/addressing.cc instructions/comparison.cc instructions/control.cc
    instructions/conversion.cc instructions/cross_lane.cc instructions/integer.cc
    instructions/local.cc instructions/matrix.cc instructions/memory.cc instructions/packed.cc
    instructions/real.cc instructions/scalar.cc instructions/table.cc instructions/transfer.cc
    instructions/values.cc instructions/vector.cc)
target_include_directories(halyard_sim_isa PUBLIC ${PROJECT_SOURCE_DIR})
# Each instruction rounds by itself, and the interpreter is too slow unless it is optimized.
target_compile_options(halyard_sim_isa PRIVATE -ffp-contract=off -fno-math-errno -O2)
set_target_properties(halyard_sim_isa PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# Its helpers have the names of those for vectors.
set_property(SOURCE instructions/scalar.cc PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

add_subdirectory(testing)
