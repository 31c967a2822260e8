// The executable of drivers/common/constant_test.cc, with what HIP's headers would define.

__attribute__((constant, aligned(16))) unsigned table[1024];

// Its symbol is weak, as are those of templates' variables.
__attribute__((device, weak)) unsigned reads = 0;

extern "C" __attribute__((global)) void read_table(unsigned* to) {
  const unsigned i = __builtin_amdgcn_workitem_id_x() + 64 * __builtin_amdgcn_workgroup_id_x();
  to[i] = table[i];
  if (i == 0) ++reads;
}
