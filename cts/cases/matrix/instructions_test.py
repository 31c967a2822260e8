"""`Matrix` compiles to each target's matrix instructions, on operands that stay in registers."""

import collections
import functools
import re
import unittest

from compilers import compile_for

KERNELS = """
    #include <halyard/kernel.h>
    using namespace halyard::kernel;
    template <typename T, MatrixOrder Order>
    [[gnu::always_inline]] inline void Multiply(const T* a, const T* b, auto* c) {
      auto sum = Matrix<T, MatrixUse::kSum>::Load(c, 16);
      sum.MulAdd(Matrix<T, MatrixUse::kA>::Load(a, 32),
                 Matrix<T, MatrixUse::kB>::Load(b, 32, Order));
      sum.Store(c, 16);
    }
    #define PRODUCT(name, T, Sum) \\
      HALYARD_BOUNDED_KERNEL(128, name, const T* a, const T* b, Sum* c) { \\
        Multiply<T, MatrixOrder::kColumnMajor>(a, b, c); }
    PRODUCT(halves, Half, float)
    PRODUCT(bfloats, BFloat16, float)
    PRODUCT(bytes, int8_t, int32_t)
    HALYARD_BOUNDED_KERNEL(128, staged, Half x, float* c) {
      alignas(16) HALYARD_SHARED Half shared[1024];
      Half* both = shared;
      both[LocalId().x] = x;
      Barrier();
      Multiply<Half, MatrixOrder::kRowMajor>(both, both + 512, c);
    }"""

# For halves, bfloats and bytes: the instruction, and how many of it make a product.
MFMA_FROM_GFX942 = (
    {"v_mfma_f32_16x16x16_f16": 1},
    {"v_mfma_f32_16x16x16_bf16": 1},
    {"v_mfma_i32_16x16x32_i8": 1},
)
WMMA = (
    {"v_wmma_f32_16x16x16_f16": 1},
    {"v_wmma_f32_16x16x16_bf16": 1},
    {"v_wmma_i32_16x16x16_iu8": 2},
)
PRODUCTS: dict[str, tuple[dict[str, int], ...]] = {
    "sm_75": (
        {"mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32": 4},
        {},
        {"mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32": 8},
    ),
    "sm_80": (
        {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32": 2},
        {"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32": 2},
        {"mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32": 2},
    ),
    "gfx908": (
        {"v_mfma_f32_16x16x16f16": 1},
        {"v_mfma_f32_16x16x8bf16": 2},
        {"v_mfma_i32_16x16x16i8": 2},
    ),
    "gfx90a": (
        {"v_mfma_f32_16x16x16f16": 1},
        {"v_mfma_f32_16x16x16bf16_1k": 1},
        {"v_mfma_i32_16x16x16i8": 2},
    ),
    "gfx9-4-generic": MFMA_FROM_GFX942,
    "gfx950": MFMA_FROM_GFX942,
    "gfx11-generic": WMMA,
    "gfx12-generic": WMMA,
    "sm_50": ({}, {}, {}),
    "gfx10-3-generic": ({}, {}, {}),
    "gfx1100 -mwavefrontsize64": ({}, {}, {}),
}


@functools.cache
def kernels(target: str) -> dict[str, str]:
    """The assembly of each kernel, by name. Flags may follow the target's name."""
    name, *flags = target.split()
    if name.startswith("gfx"):
        flags.append("-mcode-object-version=6")
    result = compile_for(name, KERNELS, "-O3", "-S", *flags)
    assert result.returncode == 0, result.stderr.decode()
    pattern = r"^(?:\.visible \.entry )?([a-z]+)[:(](.*?)(?:\.Lfunc_end|-- End function)"
    return dict(re.findall(pattern, result.stdout.decode(), flags=re.M | re.S))


def count(pattern: str, code: str) -> dict[str, int]:
    return dict(collections.Counter(re.findall(rf"\s((?:{pattern})\S*)", code)))


class InstructionsTest(unittest.TestCase):
    def test_each_target_multiplies_with_its_own_instructions(self) -> None:
        for target, expected in PRODUCTS.items():
            with self.subTest(target):
                code = [kernels(target)[name] for name in ("halves", "bfloats", "bytes")]
                found = tuple(count(r"mma\.|v_mfma|v_wmma", text) for text in code)
                self.assertEqual(found, expected)

    def test_no_target_needs_a_stack_or_a_generic_address(self) -> None:
        for target in PRODUCTS:
            with self.subTest(target):
                code = "".join(kernels(target).values())
                pattern = r"\S*\.local|isspacep|(?:scratch|buffer|flat)_(?:load|store)"
                self.assertEqual(count(pattern, code), {})

    def test_nvidia_loads_a_matrix_from_workgroup_memory_with_one_instruction(self) -> None:
        for target in "sm_75", "sm_80":
            self.assertEqual(
                count(r"ldmatrix|ld\.shared", kernels(target)["staged"]),
                {
                    "ldmatrix.sync.aligned.m8n8.x4.shared.b16": 1,
                    "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16": 1,
                },
            )

    def test_amd_loads_a_lanes_part_of_a_line_at_once(self) -> None:
        for target, expected in (
            ("gfx90a", {"global_load_dwordx2": 2}),
            ("gfx11-generic", {"global_load_b128": 4}),
            ("gfx12-generic", {"global_load_b128": 2}),
        ):
            # The sum is read a word at a time.
            loads = count(r"global_load_(?!dword\s|b32)", kernels(target)["halves"])
            self.assertEqual(loads, expected, target)

    def test_sum_that_is_named_for_its_own_type_is_told_the_right_name(self) -> None:
        source = """
            #include <halyard/kernel.h>
            halyard::kernel::Matrix<float, halyard::kernel::MatrixUse::kSum> sum;"""
        result = compile_for("sm_80", source, "-fsyntax-only")
        self.assertIn(b"is named for the type that is multiplied", result.stderr)


if __name__ == "__main__":
    unittest.main()
