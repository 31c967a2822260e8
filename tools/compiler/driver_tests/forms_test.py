"""What the forms of kernel compile to, and what they refuse. cts/cases/forms runs them."""

import platform
import re
import unittest

from driver_fixture import TOOL, TRANSLATOR, FolderTest
from halyard_compiler import bundle, forms

HOST = platform.machine()
TARGETS = [HOST, "sm_80", "gfx942", *(["vulkan"] if TRANSLATOR else [])]
HEAD = "#include <halyard/kernel.h>\nnamespace hk = halyard::kernel;\n"


class FormsTest(FolderTest):
    def complaint(self, source: str, target: str = "sm_80") -> str:
        self.write("k.cc", HEAD + source)
        result = self.attempt(TOOL, "compile", "k.cc", "-o", "out.halyard", "--target", target)
        self.assertEqual(result.returncode, 1, "it compiled")
        return result.stderr

    def test_global_id_is_refused_in_a_strided_kernels_helper(self) -> None:
        source = """uint32_t Index() { return hk::GlobalId().x; }
            HALYARD_STRIDED_KERNEL(64, k, uint32_t* out) { out[Index()] = 1; }"""
        for target in TARGETS:
            with self.subTest(target):
                self.assertIn("one invocation on the CPU", self.complaint(source, target))

    def test_a_size_is_from_1_to_1024(self) -> None:
        for size in "0", "1025", "(64, 32)":
            complaint = self.complaint(f"HALYARD_FIXED_KERNEL({size}, k) {{}}")
            self.assertIn("AWorkgroupHasFrom1To1024Invocations", complaint, size)

    def test_wrong_template_arguments_are_an_error_and_not_an_absent_kernel(self) -> None:
        source = """template <int N> HALYARD_KERNEL_TEMPLATE(put) HALYARD_REQUIRES(N > 0) {}
            HALYARD_INSTANTIATE(put_float, put<float>);"""
        self.assertRegex(self.complaint(source), r"k\.cc:4:\d+: error")

    def test_a_source_may_have_no_kernel_for_a_target(self) -> None:
        source = """HALYARD_STRIDED_TEMPLATE(64, put, uint32_t* out)
            HALYARD_REQUIRES(hk::kHasDotProduct) { *out = 7; }
            HALYARD_INSTANTIATE(put, put);"""
        self.write("k.cc", HEAD + source)
        self.compile("k.cc", f"--target={HOST},sm_50,sm_80,gfx9-generic")
        expected = {HOST: [], "ptx-sm_50": [], "ptx-sm_80": ["put"], "gfx9-generic": []}
        self.assertEqual(self.kernels(), expected)
        words = ["--device=cpu", "--kernel=put", "--workgroups=1"]
        self.assertIn('no kernel "put"', self.attempt(TOOL, "run", "out.halyard", *words).stderr)

    def test_halyard_run_takes_the_declared_size(self) -> None:
        source = "HALYARD_STRIDED_KERNEL(64, put, uint32_t* out) { *out = hk::WorkgroupSize().x; }"
        self.write("k.cc", HEAD + source)
        self.compile("k.cc", f"--target={HOST}")
        self.assertEqual(self.result(), 1)

    def test_a_wide_store_through_a_member_stays_one_instruction(self) -> None:
        source = """struct Shared { alignas(16) hk::Half tile[16][72]; };
            struct Filler {
              Shared& shared;
              void Fill(const hk::Half* in, uint32_t n) {
                for (uint32_t i = hk::LocalId().x; i < n; i += 64) {
                  hk::StoreWide(&shared.tile[i / 8][i % 8 * 8], hk::LoadWide<8>(in + 8 * i));
                }
              }
            };
            HALYARD_KERNEL(k, hk::Half* data, uint32_t n) {
              HALYARD_SHARED Shared shared;
              Filler{shared}.Fill(data, n);
              hk::Barrier();
              *data = shared.tile[n % 16][n / 16];
            }"""
        self.write("k.cc", HEAD + source)
        self.compile("k.cc", "--target=sm_80")
        (code,) = bundle.unpack((self.folder / "out.halyard").read_bytes()).values()
        self.assertEqual(set(re.findall(rb"st\.shared\S*", code)), {b"st.shared.v4.b32"})

    def test_a_table_may_have_three_axes_and_a_hundred_items(self) -> None:
        long_axis = ", ".join(f"(n{i}, {i})" for i in range(97))
        source = f"""template <int A, int B, int C> HALYARD_KERNEL_TEMPLATE(t) {{}}
            HALYARD_INSTANTIATE_TABLE(t, ((a, 1)), ({long_axis}), ((x, 1), (y, 2)));"""
        self.write("k.cc", HEAD + source)
        self.compile("k.cc", "--target=sm_80")
        expected = [f"t_a_n{i}_{last}" for i in range(97) for last in "xy"]
        self.assertCountEqual(self.kernels()["ptx-sm_80"], expected)


def reordered(start: str, *steps: str, name: str = "10RunStrided") -> list[str]:
    """Gives the instructions that a loop has afterwards. Its running value `%a` becomes `%z`."""
    lines = [f"%a = phi float [ {start}, %entry ], [ %z, %loop ]", *steps]
    body = "".join(f"  {line}\n" for line in lines)
    module = f"define void @_ZN7halyard6kernel8internal{name}() {{\nloop:\n{body}}}\n"
    return re.findall(r"(?m)^  (.*)", forms.allow_reordered_sums(module))[1:]


class ReorderTest(unittest.TestCase):
    def test_only_what_a_loop_carries_is_reordered(self) -> None:
        steps = ["%b = fadd float %x, 1.000000e+00", "%z = fadd float %a, %b"]
        self.assertEqual(reordered("%s", *steps), [steps[0], "%z = fadd reassoc float %a, %b"])
        self.assertEqual(reordered("%s", *steps, name="8RunFixed"), steps)

    def test_a_value_that_is_negated_or_multiplied_is_no_sum(self) -> None:
        for step in ["fsub float %x, %a", "call float @llvm.fma.f32(float %a, float %x, float %y)"]:
            self.assertEqual(reordered("%s", f"%z = {step}"), [f"%z = {step}"])

    def test_a_fused_sum_takes_the_form_that_is_vectorized(self) -> None:
        step = "%z = tail call noundef float @llvm.fma.f32(float %x, float %y, float %a)"
        (after,) = reordered("%s", step)
        self.assertIn("call reassoc noundef float @llvm.fmuladd.f32(float %x, ", after)

    def test_a_maximum_is_promised_no_nan_only_if_none_can_reach_it(self) -> None:
        step = "%z = tail call noundef float @llvm.maxnum.f32(float %a, float %x)"
        for start in "%s", "0x7FF8000000000000":
            self.assertEqual(reordered(start, step), [step])
        guard, search = reordered("0xFFF0000000000000", step)
        number, call = guard.split(" = ")
        self.assertEqual(call, "call float @llvm.maxnum.f32(float %x, float 0xFFF0000000000000)")
        self.assertIn(f"nnan nsz float @llvm.maxnum.f32(float %a, float {number})", search)
