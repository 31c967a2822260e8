"""The `halyard` command on what clang writes for HIP, on a simulated gfx90a with xnack off."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
from command_fixture import TESTDATA, CommandTest, run
from numpy.testing import assert_array_equal

CLANG = os.environ["HALYARD_CLANG"]
SCALE = ["--workgroup-size", "4", "--", "inout:x.npy:y.npy", "f32:2.5"]


def compile_hip(name, targets, *flags):
    words = ["-x", "hip", "--offload-device-only", "-nogpuinc", "-nogpulib", "-O1", *flags]
    source = TESTDATA / "stock.hip"
    subprocess.run([CLANG, *words, f"--offload-arch={targets}", source, "-o", name], check=True)


class StockHipTest(CommandTest):
    def setUp(self):
        super().setUp()
        np.save("x.npy", np.arange(4, dtype=np.float32))

    def inspect(self, name):
        variants = json.loads(self.succeed("inspect", name, "--json"))["variants"]
        return {variant["target"]: variant for variant in variants}

    def scale(self, name):
        """Gives the number that the chosen variant's processor adds."""
        self.succeed(*run("scale", *SCALE, file=name))
        y = np.load("y.npy")
        assert_array_equal(y - y[0], [0, 2.5, 5, 7.5])
        return y[0]

    def test_a_bare_object_is_named_by_its_header(self):
        compile_hip("k.co", "gfx90a:xnack-", "--no-gpu-bundle-output")
        variant = self.inspect("k.co")["gfx90a:xnack-"]
        (kernel,) = variant["kernels"]
        self.assertEqual(
            [(p["kind"], p["offset_bytes"], p["size_bytes"]) for p in kernel["parameters"]],
            [("pointer", 0, 8), ("value", 8, 4)],
        )
        self.assertEqual(variant["globals"], [{"name": "bias", "size_bytes": 4, "constant": False}])
        self.assertEqual(self.scale("k.co"), 90)

    def test_the_gpus_variant_runs_from_a_plain_or_compressed_bundle(self):
        targets = ["gfx90a:xnack+", "gfx90a:xnack-", "gfx908", "gfx11-generic"]
        for flags, magic in (([], b"__CLANG"), (["--offload-compress"], b"CCOB")):
            with self.subTest(flags):
                compile_hip("k.hipfb", ",".join(targets), *flags)
                self.assertTrue(Path("k.hipfb").read_bytes().startswith(magic))
                self.assertCountEqual(self.inspect("k.hipfb"), targets)
                self.assertEqual(self.scale("k.hipfb"), 90)

    def test_another_mode_or_processor_is_refused_with_both_lists(self):
        compile_hip("k.hipfb", "gfx90a:xnack+,gfx1100")
        cause = r"takes gfx90a:sramecc.:xnack-, .*; it has gfx1100, gfx90a:xnack\+"
        self.refuse(cause, *run("scale", *SCALE, file="k.hipfb"))

    def test_a_kernel_has_only_the_wave_size_of_its_code_object(self) -> None:
        compile_hip("k.co", "gfx90a", "--no-gpu-bundle-output")
        words = run("scale", "--subgroup-size", "64", *SCALE, file="k.co")
        self.succeed(*words)
        # The simulator loads no RDNA code, so this object only claims to have waves of 32.
        whole = Path("k.co").read_bytes()
        Path("k.co").write_bytes(whole.replace(b".wavefront_size\x40", b".wavefront_size\x20"))
        self.refuse("fixes the wavefront size of scale.kd at 32; .* -mwavefrontsize64", *words)

    def test_a_damaged_object_is_refused(self):
        compile_hip("k.co", "gfx90a", "--no-gpu-bundle-output")
        Path("k.co").write_bytes(Path("k.co").read_bytes()[:-1])
        self.refuse("tables end past", "inspect", "k.co")
        self.refuse("tables end past", *run("scale", *SCALE, file="k.co"))

    def test_an_unknown_kind_of_argument_is_the_problem_of_its_kernel(self):
        compile_hip("k.co", "gfx90a", "--no-gpu-bundle-output")
        Path("k.co").write_bytes(Path("k.co").read_bytes().replace(b"by_value", b"by_valve"))
        self.assertIn(b"by_valve", self.succeed("inspect", "k.co"))
        self.refuse("by_valve", *run("scale", *SCALE, file="k.co"))
