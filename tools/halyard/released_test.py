"""The files that release 0.1.0 made of samples/hello still work on the device under test.

They stand for what users have on their disks, so they are never made again.
"""

import json
import platform
import unittest

import numpy as np
from command_fixture import DEVICE, TESTDATA, CommandTest, run
from numpy.testing import assert_array_equal

BUNDLE = str(TESTDATA / "0.1.0/hello.halyard")
CAPTURE = str(TESTDATA / "0.1.0/hello.hcap")


@unittest.skipIf(DEVICE == "cpu" and platform.machine() != "x86_64", "they have no such variant")
class ReleasedTest(CommandTest):
    def test_the_bundle_opens_whole(self):
        variants = json.loads(self.succeed("inspect", BUNDLE, "--json"))["variants"]
        self.assertEqual(len(variants), 19)
        for variant in (variant for variant in variants if variant["reflected"]):
            with self.subTest(variant["target"]):
                (kernel,) = variant["kernels"]
                sizes = [parameter["size_bytes"] for parameter in kernel["parameters"]]
                self.assertEqual((kernel["name"], sizes), ("saxpy", [8, 8, 4, 4]))
                self.assertIn("bias", [variable["name"] for variable in variant["globals"]])

    def test_the_bundles_kernel_gives_the_right_numbers(self):
        x = np.arange(1024, dtype=np.float32)
        y = 3 - x
        for name, array in ("x", x), ("y", y), ("bias", np.float32(0.5)):
            np.save(name, array)
        flags = ["--workgroup-size", "256", "--set-global", "bias=bias.npy"]
        arguments = ["--", "in:x.npy", "inout:y.npy:result.npy", "f32:2.5", "u32:1000"]
        self.succeed(*run("saxpy", *flags, *arguments, file=BUNDLE, workgroups="4"))
        y[:1000] += 2.5 * x[:1000] + 0.5
        assert_array_equal(np.load("result.npy"), y, strict=True)

    def test_the_capture_replays_with_the_captured_results(self):
        output = self.succeed("replay", CAPTURE, "--device", DEVICE, "--verify")
        self.assertRegex(
            output.decode(),
            rf"\AReplayed 3 operations on {DEVICE}://0 in .* s; 4096 bytes of results match.\n\Z",
        )
