"""halyard-kernel-stats on RADV. CTest names the programs and a bundle in the environment."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

# A short array stays in registers, and a long one goes to scratch memory.
PRIVATE_ARRAY = """#version 460
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint kLength = 2;
layout(binding = 0) buffer Words { uint words[]; };
void main() {
  const uint id = gl_GlobalInvocationID.x;
  uint kept[kLength];
  for (uint i = 0; i < kLength; ++i) kept[i] = words[id + i];
  words[id] = kept[words[id + 1] % kLength];
}
"""


# RADV ignores the stride of a tile whose pointer is not into an array, and then stores one row.
MATRIX_STORE = """#include <halyard/kernel.h>
using Sum = halyard::kernel::Matrix<halyard::kernel::Half, halyard::kernel::MatrixUse::kSum>;
HALYARD_FIXED_KERNEL(64, one_row, float* to) { Sum::Zero().Store(to, 0); }
HALYARD_FIXED_KERNEL(64, all_rows, float* to) { Sum::Zero().Store(to, 4096); }
"""


def run(*arguments):
    command = [os.environ["HALYARD_KERNEL_STATS"], *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


class KernelStatsTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.module = Path(scratch.name, "array.spv")
        glslc = [os.environ["HALYARD_GLSLC"], "-fshader-stage=compute", "-", "-o", self.module]
        subprocess.run(glslc, input=PRIVATE_ARRAY, text=True, check=True)
        self.bundle = os.environ["HALYARD_BUNDLE"]

    def report(self, *arguments):
        result = run("--json", *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def test_each_kernel_of_a_bundle_has_figures_of_its_own(self):
        kernels = self.report(self.bundle)
        self.assertLessEqual({"nothing", "saxpy", "sum"}, kernels.keys())
        self.assertLess(kernels["nothing"]["Instructions"], kernels["saxpy"]["Instructions"])
        self.assertEqual(kernels["saxpy"]["LDS size"], 0)
        self.assertGreater(kernels["sum"]["LDS size"], 0)
        self.assertEqual(self.report(self.bundle, "--kernel", "sum"), {"sum": kernels["sum"]})

    def test_a_constant_decides_whether_a_module_needs_scratch_memory(self):
        self.assertEqual(self.report(self.module)["main"]["Scratch size"], 0)
        long = self.report(self.module, "--constant", "0=u32:1024")["main"]
        self.assertGreaterEqual(long["Scratch size"], 4 * 1024)

    def test_a_matrix_in_a_buffer_keeps_its_stride(self):
        source, bundle = self.module.with_name("store.cc"), self.module.with_name("store.halyard")
        source.write_text(MATRIX_STORE)
        command = [os.environ["HALYARD_TOOL"], "compile", source, "-o", bundle]
        subprocess.run([*command, "--target", "vulkan"], check=True)
        kernels = self.report(bundle)
        self.assertLess(kernels["one_row"]["Instructions"] + 3, kernels["all_rows"]["Instructions"])

    def test_the_table_has_the_figures_of_the_json(self):
        header, row = run(self.module).stdout.splitlines()
        columns = dict(zip(header.split("  "), row.split(), strict=True))
        figures = self.report(self.module)["main"]
        for name in "VGPRs", "SGPRs", "Scratch size", "Instructions":
            self.assertEqual(int(columns[name]), figures[name])

    def test_a_kernel_that_fails_is_named_and_the_others_are_reported(self):
        result = run("--json", self.bundle, "--kernel", "absent", "--kernel", "saxpy")
        self.assertEqual(result.returncode, 1)
        self.assertIn("1 of 2 kernels", result.stderr)
        kernels = json.loads(result.stdout)
        self.assertIn("absent", kernels["absent"]["error"])
        self.assertGreater(kernels["saxpy"]["VGPRs"], 0)

    def test_bad_input_is_refused_with_its_cause(self):
        for arguments, cause in [
            ([self.module.with_name("missing.spv")], "missing.spv"),
            ([__file__], Path(__file__).name),
            ([self.module, "--constant", "0=64"], "0=u32:64"),
            ([self.module, "--workgroup-size", "wide"], "--workgroup-size"),
        ]:
            result = run(*arguments)
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertIn(cause, result.stderr)
