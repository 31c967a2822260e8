"""The kernel library compiles to the instructions that are meant for each target."""

import functools
import platform
import re
import unittest

from compilers import compile_for

KERNELS = """
    #include <halyard/kernel.h>
    using namespace halyard::kernel;
    #define EACH(name, T, value) \\
      HALYARD_KERNEL(name, T* data) { T& x = data[LocalId().x]; x = value; }
    EACH(sum, float, SubgroupSum(x))
    EACH(greatest, float, SubgroupMax(x))
    EACH(neighbour, float, ShuffleXor(x, 1))
    EACH(across_rows, float, ShuffleXor(x, 16))
    EACH(broadcast, float, Shuffle(x, 3))
    EACH(any_lane, uint32_t, Shuffle(x, x))
    EACH(dot, int32_t, Dot4(x, x >> 1, kHasDotProduct ? 111 : 222))
    EACH(powers, float, Exp(x) + Log(x) + Rsqrt(x) + Sin(x))
    EACH(narrow, BFloat16, BFloat16(x * 3))
    EACH(add, float, AtomicAdd(&x + 1024, x))
    EACH(workgroup, float, WorkgroupSum(x))
    HALYARD_KERNEL(wide, Half* data) {
      HALYARD_SHARED __attribute__((aligned(16))) float staged[512];
      const uint32_t i = 8 * LocalId().x;
      StoreFloats(&staged[i], LoadFloats<8>(data + i));
      Barrier();
      StoreFloats(data + i, LoadFloats<8>(&staged[504 - i]));
    }"""

HOST_LOOPS = """
    #include <halyard/kernel.h>
    using namespace halyard::kernel;
    #define EACH(name, To, From, value) \\
      extern "C" void name(To* __restrict to, const From* from) { \\
        for (int i = 0; i < 1024; ++i) { const From x = from[i]; to[i] = value; } }
    EACH(powers, float, float, Exp(x) + Log(x) + Pow(x, x) + Rsqrt(x))
    EACH(curves, float, float, Sin(x) + Cos(x) + Tanh(x) + Erf(x))
    EACH(whole, float, float, Floor(x) + Ceil(x) + Trunc(x) + Round(x) + RoundEven(x))
    EACH(widen, float, Half, x * 3)
    EACH(narrow, Half, float, Half(x * 3))
    extern "C" float greatest(const float* from) {
      float most = 0;
      for (int i = 0; i < 1024; ++i) most = Max(most, from[i]);
      return most;
    }
    extern "C" void wide(float* to, const Half* from) { StoreWide(to, LoadFloats<8>(from)); }"""

GFX9 = ["gfx9-generic", "gfx906", "gfx90a", "gfx942", "gfx950"]
RDNA = ["gfx10-1-generic", "gfx10-3-generic", "gfx11-generic", "gfx12-generic"]


@functools.cache
def functions(target: str, *flags: str) -> dict[str, str]:
    """The assembly of each function, by name."""
    if target.startswith("gfx"):
        flags += ("-mcode-object-version=6",)
    result = compile_for(target, HOST_LOOPS if target == "host" else KERNELS, "-O3", "-S", *flags)
    assert result.returncode == 0, result.stderr.decode()
    parts = re.split(r"^(?:\.visible \.entry )?([a-z_]+)[:(]", result.stdout.decode(), flags=re.M)
    ends = r"\.cfi_endproc|\.Lfunc_end|-- End function"
    return {
        name: re.split(ends, text)[0] for name, text in zip(parts[1::2], parts[2::2], strict=True)
    }


class InstructionsTest(unittest.TestCase):
    def expect(self, code: str, pattern: str, count: int) -> None:
        self.assertEqual(len(re.findall(pattern, code)), count, f"{pattern} in {code}")

    def test_nvidia_reduces_with_shuffles_and_from_sm_80_with_redux(self) -> None:
        for target in "sm_50", "sm_80":
            self.expect(functions(target)["sum"], r"shfl\.sync\.bfly.*, \d+, 31", 5)
            self.expect(functions(target)["sum"], r"\.shared", 0)
            self.expect(functions(target)["workgroup"], r"(ld|st)\.shared", 2)
        self.expect(functions("sm_80")["greatest"], r"redux\.sync\.max\.s32", 1)
        self.expect(functions("sm_80")["greatest"], "shfl", 0)

    def test_amd_reduces_and_swaps_without_the_lds_crossbar(self) -> None:
        for target in GFX9 + RDNA:
            with self.subTest(target):
                code = functions(target)
                self.expect(code["sum"], "v_add_f32_dpp", 4)
                self.expect(code["greatest"], "v_max_i32_dpp", 4)
                self.expect(code["sum"], "v_readlane_b32", 4 if target in GFX9 else 2)
                self.expect(code["neighbour"], r"quad_perm:\[1,0,3,2\]", 1)
                self.expect(code["across_rows"], r"ds_swizzle_b32.*SWAP,16", 1)
                self.expect(code["broadcast"], "v_readlane_b32", 1)
                self.expect(code["any_lane"], "v_readlane_b32", 0)
                permuting = [name for name, text in code.items() if "ds_bpermute" in text]
                self.assertEqual(permuting, ["any_lane"])

    def test_rdna_wave_of_64_reaches_both_of_its_halves(self) -> None:
        code = functions("gfx1100", "-mwavefrontsize64")
        self.expect(code["sum"], "v_readlane_b32", 4)
        self.expect(code["any_lane"], "v_readlane_b32", 2)

    def test_dot_product_is_one_instruction_exactly_where_that_is_declared(self) -> None:
        lacking = ["sm_50", "gfx9-generic", "gfx10-1-generic"]
        for target in "sm_50", "sm_80", *GFX9, *RDNA:
            with self.subTest(target):
                code = functions(target)["dot"]
                self.expect(code, r"dp4a\.s32\.s32|v_dot4c?_i32_iu?8", int(target not in lacking))
                self.assertRegex(
                    code, r"\b(222|0xde)\b" if target in lacking else r"\b(111|0x6f)\b"
                )

    def test_maths_uses_the_special_function_units(self) -> None:
        for name in "ex2", "lg2", "rsqrt", "sin":
            self.expect(functions("sm_50")["powers"], rf"{name}\.approx", 1)
        for target in GFX9 + RDNA:
            for name in "exp", "log", "rsq", "sin":
                self.expect(functions(target)["powers"], f"v_{name}_f32", 1)

    def test_newer_targets_round_to_bfloat16_and_add_floats_in_hardware(self) -> None:
        self.expect(functions("sm_80")["narrow"], r"cvt\.rn\.bf16\.f32", 1)
        self.expect(functions("gfx950")["narrow"], "v_cvt_pk_bf16_f32", 1)
        self.expect(functions("sm_50")["add"], r"atom\..*add\.f32", 1)
        self.expect(functions("gfx942")["add"], "global_atomic_add_f32", 1)

    def test_amd_avoids_the_float_addition_that_fails_in_host_memory(self) -> None:
        for target in "gfx90a", "gfx11-generic":
            self.expect(functions(target)["add"], "global_atomic_cmpswap", 1)

    def test_wide_accesses_move_16_bytes_each(self) -> None:
        self.expect(functions("sm_50")["wide"], r"(ld|st)\.(global|shared)\.(v4\..32|v2\..64)", 6)
        for target in GFX9 + RDNA:
            self.expect(functions(target)["wide"], r"global_\w+(dwordx4|b128)|ds_\w+_b128", 6)

    def test_nothing_needs_a_stack(self) -> None:
        for target in "sm_50", "sm_80", *GFX9, *RDNA:
            self.expect(
                "".join(functions(target).values()),
                r"\.local|scratch_(load|store)|buffer_store|flat_(load|store)",
                0,
            )

    @unittest.skipUnless(platform.machine() == "x86_64", "the patterns are x86's")
    def test_host_loops_are_vectorized_and_call_nothing(self) -> None:
        for level in "x86-64", "x86-64-v3":
            code = functions("host", f"-march={level}", "-fno-math-errno")
            with self.subTest(level):
                self.expect("".join(code.values()), "call", 0)
                for name in "powers", "curves", "whole", "widen", "narrow":
                    self.assertRegex(code[name], "(add|mul)ps")
                    self.expect(code[name], "(add|mul)ss", 0)
                self.assertIn("maxps", code["greatest"])
        self.expect(code["wide"], "vcvtph2ps.*ymm", 1)


if __name__ == "__main__":
    unittest.main()
