// Instructions that the compiled tests do not bring out, each with a result worked out from its
// definition. The kernel stores each result, and what it should be, in turn.

.set count, 0

// The result is in v0, which starts as `d`. The operands are in v1 to v3 and again in s4 to s6.
.macro vector expected, a, b, c, d, instruction:vararg
  s_mov_b32 s4, \a
  s_mov_b32 s5, \b
  s_mov_b32 s6, \c
  v_mov_b32 v0, \d
  v_mov_b32 v1, s4
  v_mov_b32 v2, s5
  v_mov_b32 v3, s6
  \instruction
  s_waitcnt lgkmcnt(0)
  v_mov_b32 v1, \expected
  v_mov_b32 v2, 8 * count
  global_store_dwordx2 v2, v[0:1], s[0:1]
  .set count, count + 1
.endm

// The result is in s8, which starts as `c`.
.macro scalar expected, a, b, c, instruction:vararg
  s_mov_b32 s4, \a
  s_mov_b32 s5, \b
  s_mov_b32 s8, \c
  \instruction
  vector \expected, 0, 0, 0, s8, s_nop 0
.endm

// The result is SCC.
.macro condition expected, a, b, instruction:vararg
  scalar 0, \a, \b, 0, \instruction
  scalar \expected, 0, 0, 0, s_cselect_b32 s8, 1, 0
.endm

// The result is what the first word of LDS becomes. It starts as `old`, and v3 is its address.
.macro local expected, old, a, b, instruction:vararg
  vector 0, \old, 0, 0, 0, ds_write_b32 v3, v1
  vector 0, \a, \b, 0, 0, \instruction
  vector \expected, 0, 0, 0, 0, ds_read_b32 v0, v3
.endm

.text
.globl Examples
.protected Examples
.p2align 8
Examples:
  s_load_dwordx2 s[0:1], s[0:1], 0
  s_waitcnt lgkmcnt(0)

  scalar 7, -3, 4, 0, s_absdiff_i32 s8, s4, s5
  scalar 29, 0x70, 0, 0, s_bcnt0_i32_b32 s8, s4
  scalar 0x21, 0x10000000, 0x42, 0, s_bfe_u64 s[8:9], s[4:5], 0x8001c
  scalar 0xf0, 4, 4, 0, s_bfm_b64 s[8:9], s4, s5
  scalar 0xf7, 35, 0, 0xff, s_bitset0_b32 s8, s4
  scalar 0x11, 4, 0, 1, s_bitset1_b32 s8, s4
  scalar 33, -1, 1, 0, s_ff0_i32_b64 s8, s[4:5]
  scalar 62, -3, -1, 0, s_flbit_i32_i64 s8, s[4:5]
  scalar 23, 5, 3, 0, s_lshl2_add_u32 s8, s4, s5
  scalar -14, 0, 0, 7, s_mulk_i32 s8, 0xfffe
  scalar -9, 12, 10, 0, s_nand_b32 s8, s4, s5
  scalar -15, 12, 10, 0, s_nor_b32 s8, s4, s5
  scalar -7, 12, 10, 0, s_xnor_b32 s8, s4, s5
  scalar 0x30001, 0x10002, 0x30004, 0, s_pack_hh_b32_b16 s8, s4, s5
  scalar 0x30002, 0x10002, 0x30004, 0, s_pack_lh_b32_b16 s8, s4, s5
  scalar 1, 0, 0, 0, s_getreg_b32 s8, hwreg(HW_REG_SH_MEM_BASES, 16, 16)
  s_mov_b32 m0, 1
  scalar 6, 5, 6, 0, s_movrels_b32 s8, s4
  scalar 5, 5, 6, 0, s_movreld_b32 s7, s4
  condition 1, 0, 2, s_bitcmp1_b64 s[4:5], 33
  condition 0, 4, 2, s_bitcmp0_b32 s4, s5
  condition 1, -5, 0, s_cmpk_lt_i32 s4, 0xfffe
  condition 1, 0x10000, 0, s_cmpk_gt_u32 s4, 0xfffe
  condition 1, 0x7fffffff, 1, s_add_i32 s9, s4, s5
  scalar -2, 0, 0, 9, s_cmovk_i32 s8, 0xfffe
  condition 0, -1, 1, s_cmp_ge_i32 s4, s5
  scalar 9, 5, 0, 9, s_cmov_b32 s8, s4

  vector 0x44556677, 0x11223344, 0x55667788, 1, 0, v_alignbyte_b32 v0, v1, v2, v3
  vector 0xff00ff88, 0x11223344, 0x55668788, 0x0d0c0800, 0, v_perm_b32 v0, v1, v2, v3
  vector 106, 0x01020304, 0x04020301, 100, 0, v_sad_u8 v0, v1, v2, v3
  vector -7, 3, -7, 5, 0, v_min3_i32 v0, v1, v2, v3
  vector 0x9fff9, 3, -7, 5, 0x90009, v_max3_u16 v0, v1, v2, v3
  vector 0x110009, 0x30000, 4, 5, 0x90009, v_mad_u16 v0, v1, v2, v3 op_sel:[1,0,0,1]
  vector 17, 3, 4, 5, 0x90009, v_mad_legacy_u16 v0, v1, v2, v3
  vector 94, 0xfffe, 3, 100, 0, v_mad_i32_i16 v0, v1, v2, v3
  vector 0x80007fff, 0x40004000, 0xfffd0003, 0, 0, v_pk_mad_i16 v0, v1, v2, v3 clamp
  vector 93, 0xffff0002, 0x000d0003, 100, 0, v_dot2_i32_i16 v0, v1, v2, v3
  vector 104, 0xf2, 0x23, 100, 0, v_dot8_i32_i4 v0, v1, v2, v3
  vector 0x41400000, 0x40003c00, 0x44004200, 0, 1.0, v_dot2c_f32_f16 v0, v1, v2
  vector 3.0, 0, 0x44004200, 0, 0, v_dot2c_f32_f16 v0, 1.0, v2
  vector -5.0, 0x40003c00, 0x44004200, 0, 0, v_dot2_f32_f16 v0, v1, v2, v3 neg_hi:[1,0,0]
  vector 2.0, 0x3c00, 0x4200, 1.0, 0, v_dot2_f32_f16 v0, v1, v2, v3 neg_lo:[0,0,1]
  vector 0xff5678, 0x8000, 0x7f, 0, 0x345678, v_add_u32 v0, v1, v2 dst_sel:BYTE_2 src0_sel:BYTE_1
  vector 0xffff8000, 0x80, 0, 0, 0, v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT
  vector 0xff00, 0x0100ffff, 0, 0, -1, v_sat_pk_u8_i16 v0, v1
  vector 5, 5, 0, 0, 9, v_swap_b32 v0, v1

  vector -2, -1.5, 0, 0, 0, v_cvt_flr_i32_f32 v0, v1
  vector -1, -1.5, 0, 0, 0, v_cvt_rpi_i32_f32 v0, v1
  vector 0x7fffffff, 1.0e20, 0, 0, 0, v_cvt_i32_f32 v0, v1
  vector 0, -4.0, 0, 0, 0, v_cvt_u32_f32 v0, v1
  vector 0x80007fff, 70000, -70000, 0, 0, v_cvt_pk_i16_i32 v0, v1, v2
  vector 0xfbff3c00, 1.0009, -1.0e6, 0, 0, v_cvt_pkrtz_f16_f32 v0, v1, v2
  vector 0.75, -1.25, 0, 0, 0, v_fract_f32 v0, v1
  vector 0x3f7fffff, -1.0e-20, 0, 0, 0, v_fract_f32 v0, v1
  vector 3.0, 1.0, 4.0, 0, 0, v_subrev_f32 v0, v1, v2
  vector 0, 0, 0x7f800000, 0, 1.0, v_mul_legacy_f32 v0, v1, v2
  vector 0x80000000, 0, 0x80000000, 0, 0, v_min_f32 v0, v1, v2
  vector 0x3400, 0x4400, 0, 0, 0, v_rcp_f16 v0, v1
  vector 0x3800, 0x4400, 0, 0, 0, v_rsq_f16 v0, v1
  vector 0x4c00, 0x4400, 0, 0, 0, v_exp_f16 v0, v1
  vector 0x3c00, 0x3400, 0, 0, 0, v_sin_f16 v0, v1
  vector 0x3800, 0x4400, 0xfffd, 0, 0, v_ldexp_f16 v0, v1, v2
  vector 0x4880, 0x4000, 0x4400, 0, 0x3c00, v_mac_f16 v0, v1, v2

  local 0, 7, 7, 0, ds_inc_u32 v3, v1
  local 7, 0, 7, 0, ds_dec_u32 v3, v1
  local 4, 3, 7, 0, ds_rsub_u32 v3, v1
  local 8, 12, 10, 0, ds_and_b32 v3, v1
  local 14, 12, 10, 0, ds_or_b32 v3, v1
  local 0x3f, 0xff, 0xf0, 0x30, ds_mskor_b32 v3, v1, v2
  local -1, 1, -1, 0, ds_max_u32 v3, v1
  local -4.0, -1.0, -4.0, 0, ds_min_f32 v3, v1
  local 3.0, 1.0, 2.0, 0, ds_add_f32 v3, v1
  local 0x11bb3344, 0x11223344, 0xaabbccdd, 0, ds_write_b8_d16_hi v3, v1 offset:2
  vector 0xffbb0009, 0, 0, 0, 0x90009, ds_read_i8_d16_hi v0, v3 offset:2
  vector 0x93344, 0, 0, 0, 0x90009, ds_read_u16_d16 v0, v3

.if .amdgcn.gfx_generation_minor == 0  // gfx90a
  vector 11.0, 2.0, 4.0, 0, 0, v_madak_f32 v0, v1, v2, 0x40400000
  vector 0, 0x200, 0x7800, 0, 0, v_dot2_f32_f16 v0, v1, v2, v3
  vector 8.0, 0x44004200, 0, 0, 0, v_dot2_f32_f16 v0, v1, 2.0, v3 op_sel:[0,1,0] op_sel_hi:[1,0,1]
.else  // gfx950
  vector 1.0, 0x200, 0x7800, 0, 0, v_dot2_f32_f16 v0, v1, v2, v3
  vector 12.0, 0x40003f80, 0x40804040, 1.0, 0, v_dot2_f32_bf16 v0, v1, v2, v3
  vector 12.0, 0x40003f80, 0x40804040, 0, 1.0, v_dot2c_f32_bf16 v0, v1, v2
  vector 6.0, 0, 0x40804040, 0, 0, v_dot2c_f32_bf16 v0, 2.0, v2
  vector -3.0, 0x1234c040, 0, 0, 0, v_cvt_f32_bf16 v0, v1
  vector 0x9807f, 0x800, -0x900, 4, 0x90009, v_ashr_pk_i8_i32 v0, v1, v2, v3
  vector 0x90080, 0x800, -0x900, 4, 0x90009, v_ashr_pk_u8_i32 v0, v1, v2, v3
  vector -2.0, 1.0, 4.0, -2.0, 0, v_minimum3_f32 v0, v1, v2, v3
  vector 0x7fc00000, 1.0, 0x7fc00000, 2.0, 0, v_maximum3_f32 v0, v1, v2, v3
  vector 0x7e004400, 0x3c004400, 0x7e003c00, 0, 0, v_pk_maximum3_f16 v0, v1, v2, v3
  vector 0xbc008000, 0x3c000000, 0xbc008000, 0, 0, v_pk_minimum3_f16 v0, v1, v2, v3
  local 0x43804040, 0x43803f80, 0x3f804000, 0, ds_pk_add_bf16 v3, v1
.endif
  s_endpgm

.rodata
.globl example_count
.p2align 2
example_count:
  .long count

.p2align 6
.amdhsa_kernel Examples
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_group_segment_fixed_size 4
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 10
  .amdhsa_accum_offset 4
.end_amdhsa_kernel
