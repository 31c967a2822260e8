"""What the `halyard` command does on each driver."""

import json
import os
import platform
import subprocess
import unittest
from pathlib import Path

import numpy as np
from command_fixture import BUNDLE, DEVICE, TESTDATA, TOOL, CommandTest, run
from numpy.testing import assert_array_equal


def u32(*values):
    return np.array(values, np.uint32)


class DevicesTest(CommandTest):
    def test_text_and_json_describe_the_same_device(self):
        drivers = json.loads(self.succeed("devices", "--json"))["drivers"]
        (driver,) = (driver for driver in drivers if driver["name"] == DEVICE)
        device = driver["devices"][0]
        self.assertEqual(device["uri"], f"{DEVICE}://0")
        self.assertGreaterEqual(device["limits"]["max_workgroups"][0], 65535)
        self.assertIs(device["capabilities"]["globals"], True)
        self.assertIs(device["features"]["int64"], True)
        self.assertIn(f"{device['uri']}  {device['name']}\n", self.succeed("devices").decode())


class RunTest(CommandTest):
    def test_an_output_starts_as_zeros(self):
        np.save("a.npy", u32(1, 2, 3))
        self.succeed(*run("add_words", "--", "in:a.npy", "out:b.npy:2x3xu32", "u32:3"))
        assert_array_equal(np.load("b.npy"), u32([1, 2, 3], [0, 0, 0]), strict=True)

    def test_inout_leaves_its_input_alone_unless_it_is_also_the_output(self):
        np.save("a.npy", u32([1, 2], [3, 4]))
        self.succeed(*run("add_words", "--", "in:a.npy", "inout:a.npy:b.npy", "u32:4"))
        assert_array_equal(np.load("b.npy"), u32([2, 4], [6, 8]), strict=True)
        self.succeed(*run("add_words", "--", "in:b.npy", "inout:a.npy:a.npy", "u32:4"))
        assert_array_equal(np.load("a.npy"), u32([3, 6], [9, 12]), strict=True)

    def test_null_reaches_the_kernel(self):
        self.succeed(*run("add_words", "--", "null", "out:b.npy:u32", "u32:1"))
        assert_array_equal(np.load("b.npy"), np.uint32(7), strict=True)

    def test_arrays_may_be_empty_or_large_and_odd(self):
        for size in (0, 20_000_003):
            array = np.random.default_rng(1).integers(256, size=size, dtype=np.uint8)
            np.save("a.npy", array)
            self.succeed(*run("add_words", "--", "in:a.npy", "inout:a.npy:b.npy", "u32:0"))
            assert_array_equal(np.load("b.npy"), array, strict=True)

    def test_globals_are_set_before_the_run_and_read_after_it(self):
        np.save("offsets.npy", u32(10, 20, 30, 40))
        np.save("calls.npy", np.uint32(5))
        flags = ["--set-global", "offsets=offsets.npy", "--get-global", "calls=after.npy:u32"]
        flags += ["--set-global", "calls=calls.npy", "--get-global", "offsets=half.npy:2xu32"]
        self.succeed(*run("add_words", *flags, "--", "null", "out:b.npy:5xu32", "u32:5"))
        assert_array_equal(np.load("b.npy"), [17, 27, 37, 47, 17])
        assert_array_equal(np.load("after.npy"), 6)
        assert_array_equal(np.load("half.npy"), [10, 20])

    def test_the_launch_reaches_the_kernel(self):
        flags = ["--workgroup-size", "5,6", "--shared-memory", "24"]
        self.succeed(*run("report_grid", *flags, "--", "out:b.npy:6xu32", workgroups="2,3,4"))
        assert_array_equal(np.load("b.npy"), [2, 3, 4, 5, 6, 1])

    def test_bytes_pass_an_array_by_value(self) -> None:
        np.save("count.npy", np.array([2], ">u4"))
        self.succeed(*run("add_words", "--", "null", "out:b.npy:3xu32", "bytes:count.npy"))
        assert_array_equal(np.load("b.npy"), [7, 7, 0])
        np.save("count.npy", u32(2, 2))
        self.refuse("4 bytes", *run("add_words", "--", "null", "null", "bytes:count.npy"))
        self.refuse("absent.npy: ", *run("add_words", "--", "null", "null", "bytes:absent.npy"))

    def test_kernel_options_reach_the_library(self) -> None:
        good = ["--", "null", "out:b.npy:u32", "u32:1"]
        unknown = ["--constant", "9=u32:1", "--constant", "kOther=f32:1"]
        self.succeed(*run("add_words", *unknown, "--ignore-unknown-constants", *good))
        assert_array_equal(np.load("b.npy"), 7)
        cases = [
            ("no constant 9", unknown[:2], 1),
            ('no constant named "kOther"; it has none', unknown[2:], 1),
            ("no subgroups of 1024", ["--subgroup-size", "1024"], 1),
            ("no unsized array .* set 1, binding 2", ["--array-length", "1,2=3"], 1),
            ("--constant 0=64: expected .* 0=u32:64", ["--constant", "0=64"], 2),
            ("over the limit", ["--subgroup-size", "4294967296"], 2),
        ]
        for cause, flags, status in cases:
            with self.subTest(flags):
                self.refuse(cause, *run("add_words", *flags, *good), status=status)

    def test_what_the_library_refuses_writes_nothing(self):
        Path("b.npy").write_text("an earlier result")
        good = ["--", "null", "out:b.npy:4xu32", "u32:4"]
        cases = [
            ("missing", run("missing", *good)),
            ("argument", run("add_words", *good[:-1])),
            ("argument", run("add_words", *good[:-1], "u64:4")),
            ("workgroups", run("add_words", *good, workgroups="99999999999")),
            ("shared", run("add_words", "--shared-memory", "4000000000", *good)),
            ("absent", run("add_words", "--get-global", "absent=g.npy:u32", *good)),
            ("'calls' only 4", run("add_words", "--get-global", "calls=g.npy:u64", *good)),
            ("b.npy: ", run("add_words", "--", "null", "out:b.npy:999999999999999xu8", "u32:0")),
            ("b.npy: ", run("add_words", *good, file="b.npy")),
        ]
        for cause, words in cases:
            with self.subTest(words):
                self.refuse(cause, *words)


class InspectTest(CommandTest):
    def test_a_bundle_lists_its_kernels_parameters_and_globals(self):
        variants = json.loads(self.succeed("inspect", BUNDLE, "--json"))["variants"]
        target = "spirv" if DEVICE == "vulkan" else platform.machine()
        (variant,) = (variant for variant in variants if variant["target"] == target)
        (kernel,) = (kernel for kernel in variant["kernels"] if kernel["name"] == "add_words")
        self.assertEqual(
            [(p["name"], p["kind"], p["size_bytes"]) for p in kernel["parameters"]],
            [("from", "pointer", 8), ("to", "pointer", 8), ("count", "value", 4)],
        )
        self.assertIn({"name": "offsets", "size_bytes": 16, "constant": False}, variant["globals"])

        text = self.succeed("inspect", BUNDLE).decode()
        kind = kernel["parameters"][2]["number_kind"] or "value"
        self.assertIn(f"    parameter 2 count: 4-byte {kind}\n", text)
        self.assertIn("  global offsets: 16 bytes\n", text)


class StockCompilerTest(CommandTest):
    @unittest.skipUnless(DEVICE == "vulkan", "SPIR-V is for Vulkan")
    def test_a_module_with_descriptors_runs(self):
        glslc = os.environ["HALYARD_GLSLC"]
        subprocess.run([glslc, TESTDATA / "stock.comp", "-o", "stock.spv"], check=True)
        x = np.arange(8, dtype=np.float32)
        np.save("x.npy", x)
        arguments = ["--", "in:x.npy", "out:y.npy:8xf32", "f32:2.5"]
        self.succeed(*run("main", *arguments, file="stock.spv", workgroups="2"))
        assert_array_equal(np.load("y.npy"), 2.5 * x + 1, strict=True)
        for constant in "3=f32:4", "kOffset=f32:4":
            words = ["--constant", constant, *arguments]
            self.succeed(*run("main", *words, file="stock.spv", workgroups="2"))
            assert_array_equal(np.load("y.npy"), 2.5 * x + 4, strict=True)
        misspelt = run("main", "--constant", "kOfset=f32:4", *arguments, file="stock.spv")
        self.refuse(r'no constant named "kOfset"; it has 3 \(kOffset\)', *misspelt)
        self.assertRegex(
            self.succeed("inspect", "stock.spv").decode(),
            r"(?s)size 4,1,1\n.* descriptor, set 0, binding 0\n.* descriptor, set 0, binding 1\n"
            r".*2 scale: .*constant 3 kOffset",
        )

    @unittest.skipUnless(DEVICE == "cpu", "shared objects are for the CPU")
    def test_a_bare_shared_object_runs(self):
        flags = ["-std=c++20", "-shared", "-fPIC", "-I", os.environ["HALYARD_KERNEL_INCLUDE"]]
        compiler = os.environ["HALYARD_CXX"]
        subprocess.run([compiler, *flags, TESTDATA / "kernels.cc", "-o", "k.so"], check=True)
        self.succeed(*run("add_words", "--", "null", "out:b.npy:2xu32", "u32:2", file="k.so"))
        assert_array_equal(np.load("b.npy"), [7, 7])


@unittest.skipUnless(DEVICE == "vulkan", "SPIR-V is for Vulkan")
class DescriptorArrayTest(CommandTest):
    INPUTS = ("in:0.npy", "in:1.npy", "in:2.npy")

    def setUp(self) -> None:
        super().setUp()
        glslc = [os.environ["HALYARD_GLSLC"], TESTDATA / "arrays.comp"]
        subprocess.run([*glslc, "-o", "one.spv"], check=True)
        subprocess.run([*glslc, "-DSECOND", "-o", "two.spv"], check=True)
        for i in range(3):
            np.save(f"{i}.npy", u32(10 * (i + 1)))

    def require_unsized_arrays(self) -> None:
        words = run("main", "--", "out:y.npy:u32", "in:0.npy", "u32:0", "u32:0", file="one.spv")
        result = subprocess.run([TOOL, *words], capture_output=True, timeout=60, check=False)
        if b"needs runtimeDescriptorArray, which this device lacks" in result.stderr:
            self.skipTest("the device lacks runtimeDescriptorArray")

    def test_constants_go_by_id_or_name_and_one_array_takes_the_spare_arguments(self) -> None:
        self.require_unsized_arrays()
        flags = ["--constant", "0=u32:64", "--constant", "kDoubled=bool:true"]
        np.save("pushed.npy", u32(3, 1))
        for values in ["u32:3", "u32:1"], ["bytes:pushed.npy"]:
            arguments = ["--", "out:y.npy:4xu32", *self.INPUTS, *values]
            self.succeed(*run("main", *flags, *arguments, file="one.spv"))
            assert_array_equal(np.load("y.npy"), [22, 42, 62, 64])

    def test_of_two_arrays_one_needs_a_length_and_a_replay_has_both(self) -> None:
        self.require_unsized_arrays()
        arguments = ["--", "out:y.npy:3xu32", *self.INPUTS, *self.INPUTS[1:], "u32:2", "u32:0"]
        self.refuse("2 unsized arrays; .* --array-length", *run("main", *arguments, file="two.spv"))
        words = run("main", "--array-length", "0,2=3", *arguments, file="two.spv")
        self.succeed(*words, env={**os.environ, "HALYARD_CAPTURE": "run.hcap"})
        assert_array_equal(np.load("y.npy"), [30, 50, 1])
        replayed = self.succeed("replay", "run.hcap", "--device", DEVICE, "--verify")
        self.assertIn(b"12 bytes of results match", replayed)

    def test_inspect_shows_the_array_and_that_a_constant_decides_a_size(self) -> None:
        self.assertRegex(
            self.succeed("inspect", "one.spv").decode(),
            r"(?s)sizes depend on constants.*set 0, binding 2, element 0 of an unsized array\n",
        )
