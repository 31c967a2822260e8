"""Each target gets the instruction, the width and the waits that are meant for it."""

import os
import re
import subprocess
import unittest

from compilers import DEVICE_LIBS, compile_for

# Three stages of 8 KiB over 128 invocations, each of which moves 64 bytes of a stage.
KERNEL = """
    #include <halyard/async_copy.h>
    using namespace halyard::kernel;
    using T = Tile<float, Dims{32, 64}, {.invocations = 128, .swizzle_bytes = 16, OPTIONS}>;
    HALYARD_KERNEL(k, const float* data, float* out, uint32_t rows, uint32_t steps) {
      HALYARD_SHARED T tiles[3];
      float sum = 0;
      #pragma nounroll
      for (uint32_t step = 0; step < steps; ++step) {
        WaitForCopies<1, T>();
        tiles[step % 3].StartCopy({.data = data, .extent = {rows, 64}}, {step * 32, 0});
        sum += tiles[(step + 1) % 3](LocalId().x % 32, 5);
      }
      out[LocalId().x] = sum;
    }"""


def instructions(target, *flags, options=""):
    """The kernel's instructions, with registers written as `r` and without comments."""
    is_ptx = target.startswith("sm_")
    result = compile_for(
        target, KERNEL, "-O3", f"-DOPTIONS={options}", "-S" if is_ptx else "-c", *flags
    )
    assert result.returncode == 0, result.stderr.decode()
    text = result.stdout
    if not is_ptx:
        find = [os.environ["CLANG"], "-print-prog-name=llvm-objdump"]
        objdump = subprocess.check_output(find, text=True).strip()
        text = subprocess.check_output([objdump, "-d", "-"], input=text)
    text = re.sub(r"\[%[^]]*]|%\w+|(?<= )[sv](\d+|\[\d+:\d+])", "r", text.decode())
    return [" ".join(line.split("//")[0].split()) for line in text.splitlines()]


def matching(code, pattern):
    return [line for line in code if re.search(pattern, line)]


class DisassemblyTest(unittest.TestCase):
    def test_amd_loads_straight_into_lds_and_leaves_one_stage_in_flight(self):
        for target, load, count in (
            ("gfx90a", "global_load_dword r, off lds", 16),
            ("gfx942", "global_load_lds_dword r, off", 16),
            ("gfx950", "global_load_lds_dwordx4 r, off", 4),
            ("gfx1030", "global_load_dword r, off lds", 16),
            ("gfx9-generic", "global_load_dword r, off lds", 16),
            ("gfx9-4-generic", "global_load_lds_dword r, off", 16),
            ("gfx10-1-generic", "global_load_dword r, off lds", 16),
        ):
            with self.subTest(target):
                code = instructions(target, "-mcode-object-version=6")
                self.assertEqual(matching(code, "global_load.*lds"), [load] * count)
                self.assertIn(f"s_waitcnt vmcnt({count})", code)
                self.assertEqual(matching(code, "scratch_|flat_"), [])

                first = code.index(load)
                after = "s_waitcnt_depctr" if target == "gfx10-1-generic" else "s_nop"
                self.assertEqual(code[first - 1], "s_nop 0")
                self.assertIn(after, code[first + 1])
                last = len(code) - code[::-1].index(load)
                self.assertEqual(matching(code[first:last], "vmcnt|branch"), [])

    def test_example_in_the_manual_keeps_its_many_addresses_out_of_scratch(self):
        manual = (DEVICE_LIBS.parent / "docs" / "async-copy.md").read_text()
        result = compile_for("gfx90a", manual.split("```cpp")[1].split("```")[0], "-O3", "-S")
        self.assertIn(b".private_segment_fixed_size: 0\n", result.stdout, result.stderr)

    def test_nvidia_uses_cp_async_of_each_width(self):
        for size, cache in ((16, "cg"), (8, "ca"), (4, "ca")):
            with self.subTest(size):
                code = instructions("sm_80", options=f".max_transfer_bytes={size}")
                copy = f"cp.async.{cache}.shared.global r, r, {size}, r;"
                self.assertEqual(matching(code, r"cp\.async\.c[ag]"), [copy] * (64 // size))
                self.assertIn("cp.async.commit_group;", code)
                self.assertEqual(matching(code, "wait"), ["cp.async.wait_group 1;"])
                self.assertEqual(matching(code, r"\.local"), [])

    def expect_ordinary(self, code, load):
        self.assertEqual(matching(code, r"global_load.*lds|cp\.async\.c"), [])
        self.assertEqual(len(matching(code, load)), 4)

    def test_other_targets_use_ordinary_loads_of_16_bytes(self):
        self.expect_ordinary(instructions("gfx1100"), "global_load_b128")
        self.expect_ordinary(instructions("gfx1200"), "global_load_b128")
        self.expect_ordinary(instructions("sm_50"), r"ld\.global\.(v4\..32|v2\..64)")

    def test_ordinary_form_can_be_forced(self):
        options = ".form=CopyForm::kOrdinary"
        self.expect_ordinary(instructions("gfx950", options=options), "global_load_dwordx4")
        self.expect_ordinary(
            instructions("sm_80", options=options), r"ld\.global\.(v4\..32|v2\..64)"
        )

    def test_subgroups_of_an_unexpected_size_never_load_directly(self):
        code = instructions("gfx1030", "-mwavefrontsize64")
        self.assertEqual(matching(code, "global_load.*lds"), [])


if __name__ == "__main__":
    unittest.main()
