// Kernels that keep a rule if RIGHT is 1, and break it if RIGHT is 0. Kept, each leaves its input
// in its output. They run as two waves with 2 KiB of LDS and 16 bytes of scratch.
//
// s[4:5] is the output, s[6:7] the input, v0 four times the work-item's id, and v1 the result.

.macro right instruction:vararg
  .if RIGHT
    \instruction
  .endif
.endm

.macro wrong instruction:vararg
  .if !RIGHT
    \instruction
  .endif
.endm

.macro descriptor name, scratch
  .rodata
  .p2align 6
  .amdhsa_kernel \name
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_group_segment_fixed_size 2048
    .amdhsa_private_segment_fixed_size 16
    .amdhsa_next_free_vgpr 16
    .amdhsa_next_free_sgpr 24
    .amdhsa_accum_offset 8
    \scratch 1
  .end_amdhsa_kernel
.endm

.macro kernel name
  .if .amdgcn.gfx_generation_minor == 0
    descriptor \name, .amdhsa_system_sgpr_private_segment_wavefront_offset
  .else
    descriptor \name, .amdhsa_enable_private_segment
  .endif
  .text
  .globl \name
  .protected \name
  .p2align 8
\name:
  s_load_dwordx4 s[4:7], s[0:1], 0
  v_lshlrev_b32 v0, 2, v0
  s_waitcnt lgkmcnt(0)
.endm

.macro finish
  global_store_dword v0, v1, s[4:5]
  s_endpgm
.endm

.macro load_input
  global_load_dword v1, v0, s[6:7]
  s_waitcnt vmcnt(0)
.endm

.macro read_lds address, offset=0
  ds_read_b32 v1, \address offset:\offset
  s_waitcnt lgkmcnt(0)
.endm

// Each wave copies its part of the input to the same place in LDS, plus `base`.
.macro copy_input base=0, from=v0
  v_readfirstlane_b32 s8, v0
  s_add_u32 m0, s8, \base
  .if .amdgcn.gfx_generation_minor == 0
    global_load_dword \from, s[6:7] lds
  .else
    global_load_lds_dword \from, s[6:7]
  .endif
.endm

kernel VectorLoadNeedsItsWait
  global_load_dword v1, v0, s[6:7]
  right s_waitcnt vmcnt(0)
  wrong s_waitcnt lgkmcnt(0)
  finish

kernel VectorLoadsAndStoresCompleteInOrder
  global_load_dword v1, v0, s[6:7]
  global_store_dword v0, v0, s[4:5]
  global_load_dword v2, v0, s[6:7]
  right s_waitcnt vmcnt(2)
  wrong s_waitcnt vmcnt(3)
  finish

kernel LoadedRegisterIsNotOverwrittenEarly
  global_load_dword v2, v0, s[6:7]
  right s_waitcnt vmcnt(0)
  v_mov_b32 v2, 0
  load_input
  finish

kernel ScalarLoadsCompleteInAnyOrder
  s_load_dwordx2 s[6:7], s[0:1], 8
  s_load_dword s8, s[0:1], 0
  right s_waitcnt lgkmcnt(0)
  wrong s_waitcnt lgkmcnt(1)
  load_input
  finish

kernel LdsReadsCompleteInOrder
  load_input
  ds_write_b32 v0, v1
  ds_read_b32 v1, v0
  ds_read_b32 v2, v0
  right s_waitcnt lgkmcnt(1)
  wrong s_waitcnt lgkmcnt(2)
  finish

kernel ScalarLoadMayOvertakeLds
  load_input
  ds_write_b32 v0, v1
  ds_read_b32 v1, v0
  right ds_read_b32 v2, v0
  wrong s_load_dword s8, s[0:1], 0
  s_waitcnt lgkmcnt(1)
  finish

kernel FlatLoadFromLdsMayOvertakeGlobalMemory
  s_mov_b64 s[8:9], src_shared_base
  v_mov_b32 v2, v0
  v_mov_b32 v3, s9
  global_load_dword v1, v0, s[6:7]
  flat_load_dword v4, v[2:3]
  right s_waitcnt vmcnt(0)
  wrong s_waitcnt vmcnt(1)
  finish

kernel PermuteNeedsItsWait
  load_input
  ds_bpermute_b32 v1, v0, v1
  right s_waitcnt lgkmcnt(0)
  finish

kernel CopyNeedsItsWait
  copy_input
  right s_waitcnt vmcnt(0)
  s_barrier
  read_lds v0
  finish

kernel CopiesLandInOrder
  copy_input 0
  copy_input 512
  s_waitcnt vmcnt(1)
  right read_lds v0, 0
  wrong read_lds v0, 512
  finish

kernel CopyNeedsABarrierAfterItsWaitForAnotherWave
  v_xor_b32 v2, 256, v0
  copy_input 0, v2
  s_waitcnt vmcnt(0)
  right s_barrier
  read_lds v2
  finish

kernel CopyNeedsABarrierAfterAnotherWavesRead
  v_xor_b32 v2, 256, v0
  copy_input 0, v2
  s_waitcnt vmcnt(0)
  s_barrier
  read_lds v2
  right s_barrier
  wrong s_sleep 1
  copy_input
  finish

kernel BufferCopyNeedsItsWait
  s_mov_b64 s[8:9], s[6:7]
  s_mov_b32 s10, 512
  s_mov_b32 s11, 0x27000
  v_readfirstlane_b32 s12, v0
  s_mov_b32 m0, s12
  buffer_load_dword v0, s[8:11], 0 offen lds
  right s_waitcnt vmcnt(0)
  read_lds v0
  finish

kernel LdsEndsWhereThePacketSays
  right read_lds v0, 1536
  wrong read_lds v0, 1540
  load_input
  finish

kernel ScratchEndsWhereThePacketSays
  .if .amdgcn.gfx_generation_minor == 0
    s_mov_b32 flat_scratch_lo, s3
    s_mov_b32 flat_scratch_hi, 0xff00
  .endif
  load_input
  right s_mov_b32 s8, 12
  wrong s_mov_b32 s8, 16
  scratch_store_dword off, v1, s8
  scratch_load_dword v1, off, s8
  s_waitcnt vmcnt(0)
  finish

kernel FlatScratchIsSetUpFirst
  right s_mov_b32 s8, 0xff00
  wrong s_mov_b32 s8, 0
  s_mov_b32 flat_scratch_hi, s8
  .if .amdgcn.gfx_generation_minor == 0
    s_mov_b32 flat_scratch_lo, s3
  .endif
  s_mov_b32 s8, 0
  scratch_store_dword off, v0, s8
  load_input
  finish

kernel ScalarLoadsAreAligned
  right s_load_dword s8, s[6:7], 4
  wrong s_load_dword s8, s[6:7], 2
  load_input
  finish

kernel RegistersEndWhereTheDescriptorSays
  load_input
  v_accvgpr_write_b32 a7, v1
  right v_accvgpr_mov_b32 a0, a7
  wrong v_accvgpr_mov_b32 a0, a8
  v_accvgpr_read_b32 v1, a0
  finish

kernel UnmappedMemoryIsNotRead
  wrong global_load_dword v2, v0, s[6:7] offset:4
  load_input
  finish

kernel ReadOnlyMemoryIsNotWritten
  load_input
  wrong global_store_dword v0, v1, s[6:7]
  finish

kernel DataIsNotExecuted
  wrong s_setpc_b64 s[6:7]
  load_input
  finish

kernel AtomicsAreAligned
  v_mov_b32 v2, 0
  right global_atomic_add v2, v2, s[4:5] offset:4
  wrong global_atomic_add v2, v2, s[4:5] offset:2
  load_input
  finish

kernel UnknownOpcodeIsNamed
  wrong v_cubeid_f32 v1, v0, v0, v0
  load_input
  finish

kernel MatrixProductNeedsEveryLane
  wrong s_mov_b32 exec_hi, 0
  v_mfma_f32_4x4x1f32 a[0:3], v0, v0, a[0:3]
  load_input
  finish

kernel MatrixProductWaitsForItsOperands
  global_load_dword a3, v0, s[6:7]
  right s_waitcnt vmcnt(0)
  v_mfma_f32_4x4x1f32 a[4:7], v0, v0, a[0:3]
  load_input
  finish

kernel OnlyADebugTrapReturns
  right s_trap 3
  wrong s_trap 2
  load_input
  finish

// These keep no rule.

kernel ReadsWhatWasNeverWritten
  read_lds v0
  v_and_b32 v1, v1, v7
  v_and_b32 v1, s20, v1
  ds_write_b32 v0, v0
  v_mov_b32 v7, 0
  s_mov_b32 s20, 0
  finish

kernel StoresRight
  v_mov_b32 v1, RIGHT
  finish

kernel FlushesSubnormalsOnRequest
  load_input
  s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3 * RIGHT
  v_mul_f32 v1, 1.0, v1
  finish

// One wave copies 12 or 16 bytes for each lane, and stores the first 64 words of LDS.
.if .amdgcn.gfx_generation_minor == 5
kernel CopiesWide
  v_lshlrev_b32 v2, 2, v0
  s_mov_b32 m0, 0
  right global_load_lds_dwordx4 v2, s[6:7]
  wrong global_load_lds_dwordx3 v2, s[6:7]
  s_waitcnt vmcnt(0)
  read_lds v0
  finish
.endif
