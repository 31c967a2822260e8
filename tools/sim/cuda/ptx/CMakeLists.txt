halyard_add_library(halyard_sim_ptx
  SOURCES
    assembler.cc body_parser.cc cluster.cc declaration.cc floats.cc lexer.cc parser.cc thread.cc
    workgroup.cc instructions/async_copy.cc instructions/grids.cc instructions/tensor_copy.cc
    instructions/atomic.cc instructions/bits.cc instructions/comparison.cc instructions/control.cc
    instructions/conversion.cc instructions/float.cc instructions/integer.cc
    instructions/matrix.cc instructions/matrix_syntax.cc instructions/memory.cc
    instructions/special_registers.cc instructions/system.cc instructions/table.cc
    instructions/targets.cc instructions/warp.cc
  PUBLIC halyard_cuda_headers halyard_sim_cuda_control)
# Each PTX instruction rounds by itself, and the interpreter is too slow unless it is optimized.
target_compile_options(halyard_sim_ptx PRIVATE -ffp-contract=off -O2)
set_target_properties(halyard_sim_ptx PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# Each file of instructions calls its table `kForms`.
get_target_property(tables halyard_sim_ptx SOURCES)
list(FILTER tables INCLUDE REGEX ^instructions/)
set_property(SOURCE ${tables} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
