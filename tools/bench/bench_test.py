"""The shape and the arithmetic of halyard-bench's output. No test depends on a time.

The benchmark checks each side's results itself, and fails if one is wrong.
"""

import json
import os
import re
import subprocess
import unittest

DEVICE = os.environ["HALYARD_DEVICE"]
# These run under halyard-sim, with two cards.
SIMULATED_BASELINES = {"amdgpu": "raw AQL", "cuda": "raw CUDA", "hip": "raw HIP"}
SIMULATED = DEVICE in SIMULATED_BASELINES

DEVICE_ROWS = {
    "round_trip": "us",
    "record_submit": "ns",
    "record_views": "ns",
    "sequence": "ns",
    "eager": "ns",
    "replay": "us",
    "chain": "us",
    "open": "ms",
    "alloc_free": "ns",
    "file_read": "ms",
    "file_read_host": "ms",
    "async_copy": "us",
    "c_round_trip": "us",
    "c_record_submit": "ns",
}
PLAN_ROWS = {"plan_peak": "MiB", "plan_peak_random": "MiB", "plan_scaling": "ms"}

once = unittest.skipUnless(DEVICE == "cpu", "the same on every device")


def bench(*flags, device=DEVICE, **environment):
    return subprocess.run(
        [os.environ["HALYARD_BENCH"], "--device", device, "--seconds", "0", *flags],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=300,
    )


class BenchTest(unittest.TestCase):
    def succeed(self, *flags, **options):
        result = bench(*flags, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def rows(self, *flags):
        return json.loads(self.succeed("--json", *flags).stdout)

    @unittest.skipIf(SIMULATED, "hundreds of threads take a simulator long")
    def test_the_rows_of_the_scheduler_and_of_stock_code_check_their_results(self):
        names = ["batch_idle", "threads", "devices"]
        stock = ["stock_round_trip", "stock_record", "stock_sequence", "stock_eager"]
        rows = self.rows("--rows", ",".join(stock + names))
        expected = stock + names if DEVICE == "vulkan" else names
        self.assertEqual([row["name"] for row in rows], expected)

    @unittest.skipUnless(DEVICE in ("cpu", "cuda"), "they are about CUDA's graphs")
    def test_the_rows_of_many_tables_and_of_overlap_check_their_results(self):
        rows = self.rows("--rows", "replay_rotating,overlapped")
        expected = ["replay_rotating", "overlapped"] if DEVICE == "cuda" else ["replay_rotating"]
        self.assertEqual([row["name"] for row in rows], expected)

    def test_the_rows_that_load_bundles_run_both_sides(self):
        names = ["load_small"] if SIMULATED else ["load_small", "load_clang"]
        rows = self.rows("--rows", ",".join([*names, "pipeline_cache"]))
        expected = [*names, "pipeline_cache"] if DEVICE == "vulkan" else names
        self.assertEqual([row["name"] for row in rows], expected)
        for row in rows:
            self.assertGreater(min(row["halyard"], row["baseline"]), 0)

    def test_the_kernels_of_one_source_and_their_baselines_give_the_right_results(self):
        kernels = ["scale_add", "rms_norm", "softmax", "matvec_f16", "matvec_q4"]
        names = [f"{kernel}_small" for kernel in kernels] + ["matvec_q4_large"]
        rows = self.rows("--rows", ",".join(names))
        self.assertEqual([row["name"] for row in rows], names)
        # The products of bytes have a baseline only where the device has instructions for them.
        for row in rows[:4]:
            self.assertEqual(row["baseline"] is None, SIMULATED)

    def test_each_ratio_is_halyards_cost_over_the_baselines(self):
        if DEVICE == "cpu":
            expected, rows = DEVICE_ROWS | PLAN_ROWS, self.rows()
        else:
            expected, rows = dict(DEVICE_ROWS), self.rows("--rows", ",".join(DEVICE_ROWS))
        if not SIMULATED:
            del expected["async_copy"]
        self.assertEqual([(row["name"], row["unit"]) for row in rows], list(expected.items()))
        for row in rows:
            self.assertIs(row.pop("simulated", None), True if SIMULATED else None)
            self.assertEqual(list(row), ["name", "halyard", "baseline", "unit", "ratio"])
            self.assertGreater(min(row["halyard"], row["baseline"]), 0)
            self.assertEqual(row["ratio"], row["halyard"] / row["baseline"])

    @once
    def test_without_a_baseline_there_is_no_ratio(self):
        names = ["replay", "c_round_trip", "plan_peak_random"]
        rows = self.rows("--rows", ",".join(names), "--no-baseline")
        self.assertEqual([row["name"] for row in rows], names)
        for row in rows:
            self.assertGreater(row["halyard"], 0)
            self.assertEqual((row["baseline"], row["ratio"]), (None, None))

    @once
    def test_a_row_of_shapes_lists_each_and_gives_the_worst(self):
        result = self.succeed("--json", "--rows", "many_commands")
        (row,) = json.loads(result.stdout)
        shapes = re.findall(r"(?m)^  .+: (\d+) ns among \d+, (\d+) among 1000", result.stderr)
        self.assertGreater(len(shapes), 1)
        worst = max(int(many) / int(few) for many, few in shapes)
        self.assertAlmostEqual(row["ratio"] / worst, 1, delta=0.1)  # The list has whole numbers.

    @once
    def test_both_sides_read_all_of_the_memory(self):
        (row,) = self.rows("--rows", "memory_read")
        self.assertGreater(min(row["halyard"], row["baseline"]), 0)

    def test_the_table_has_a_line_for_each_chosen_row(self):
        self.assertRegex(
            self.succeed("--rows", "file_read,alloc_free", "--no-baseline").stdout,
            r"\Aname +halyard +baseline +unit +ratio\n"
            r"alloc_free +[\d.]+ +- +ns +-\nfile_read +[\d.]+ +- +ms +-\n"
            + (r"SIMULATED DEVICE: .*\n\Z" if SIMULATED else r"\Z"),
        )

    @unittest.skipUnless(SIMULATED, "needs two cards")
    def test_the_baseline_runs_on_a_second_card_and_frees_everything(self):
        result = self.succeed("--rows", "record_submit", device=f"{DEVICE}://1,0")
        baseline = SIMULATED_BASELINES[DEVICE]
        self.assertRegex(result.stderr, rf"\A{DEVICE}://1: Simulated .*; baseline: {baseline}\n\Z")

    @unittest.skipUnless(DEVICE in ["cpu", "cuda"], "needs a device with no direct copy")
    def test_a_row_that_does_not_apply_is_left_out_with_a_note(self):
        result = self.succeed("--json", "--rows", "async_copy", HALYARD_SIM_TARGET="sm_75")
        self.assertEqual(json.loads(result.stdout), [])
        self.assertIn("async_copy: left out", result.stderr)

    @once
    def test_an_unknown_row_is_wrong_usage(self):
        result = bench("--rows", "fastest")
        self.assertEqual(result.returncode, 2)
        self.assertIn("round_trip", result.stderr)

    def test_a_missing_device_is_one_line_and_no_figures(self):
        result = bench(device=f"{DEVICE}://99")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertRegex(result.stderr, r"\Ahalyard-bench: .*99.*\n\Z")
