// Kernels that each run one matrix instruction, which a test may replace. Each lane has 40
// words in memory: four of A, four of B, and 32 of C, which become those of D.

.set is_gfx908, .amdgcn.gfx_generation_stepping == 8

.macro for_each_word count, action
  .set word, 0
  .rept \count
    \action
    .set word, word + 1
  .endr
.endm

.macro load_word
  global_load_dword v[4 + word], v0, s[0:1] offset:4 * word
  s_waitcnt vmcnt(0)
  v_accvgpr_write_b32 a[4 + word], v[4 + word]
.endm

.macro read_accumulator
  v_accvgpr_read_b32 v[12 + word], a[12 + word]
.endm

.macro store_word
  global_store_dword v0, v[12 + word], s[0:1] offset:32 + 4 * word
.endm

.macro descriptor name, registers, more:vararg
  .rodata
  .p2align 6
  .amdhsa_kernel \name
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_sgpr 2
    .amdhsa_next_free_vgpr \registers
    \more
  .end_amdhsa_kernel
.endm

// A is then in v4 and a4, B in v8 and a8, and C in v12 and a12.
.macro kernel name
  .if is_gfx908
    descriptor \name, 44
  .else
    descriptor \name, 88, .amdhsa_accum_offset 44
  .endif
  .text
  .globl \name
  .protected \name
  .p2align 8
\name:
  s_load_dwordx2 s[0:1], s[0:1], 0
  v_mul_u32_u24 v0, 160, v0
  s_waitcnt lgkmcnt(0)
  for_each_word 40, load_word
.endm

// Each kernel clears the copies of A and B that it should not read.
kernel Plain
  v_accvgpr_write_b32 a4, 0
  v_mov_b32 v8, 0
.globl replaceable
replaceable:
  v_mfma_f32_32x32x1f32 a[12:43], v4, a8, a[12:43]
  for_each_word 32, read_accumulator
  for_each_word 32, store_word
  s_endpgm

kernel Broadcast
  v_mov_b32 v4, 0
  v_accvgpr_write_b32 a8, 0
  v_mfma_f32_16x16x1f32 a[12:27], a4, v8, a[12:27] cbsz:1 abid:1 blgp:3
  for_each_word 16, read_accumulator
  for_each_word 16, store_word
  s_endpgm

.if !is_gfx908
kernel ConstantAddend
  v_mfma_f32_16x16x4f32 v[12:15], v4, v8, 2.0
  for_each_word 4, store_word
  s_endpgm
.endif
