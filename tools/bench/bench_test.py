"""The shape and the arithmetic of halyard-bench's output. No test depends on a time."""

import json
import os
import subprocess
import unittest

DEVICE = os.environ["HALYARD_DEVICE"]
SIMULATOR = os.environ.get("HALYARD_SIM")
LAUNCHER = [SIMULATOR, DEVICE, "--gpus", "2", "--"] if SIMULATOR else []


def bench(*flags, device=DEVICE):
    command = [os.environ["HALYARD_BENCH"], "--device", device, "--seconds", "0", *flags]
    return subprocess.run([*LAUNCHER, *command], capture_output=True, text=True, timeout=300)


class BenchTest(unittest.TestCase):
    def output(self, *flags):
        result = bench(*flags)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_each_ratio_is_halyards_cost_over_the_baselines(self):
        rows = json.loads(self.output("--json"))
        self.assertEqual(
            [f"{row['name']} {row['unit']}" for row in rows],
            ["round_trip us", "record_submit ns", "replay us", "chain us", "open ms"],
        )
        for row in rows:
            self.assertIs(row.pop("simulated", None), True if SIMULATOR else None)
            self.assertEqual(list(row), ["name", "halyard", "baseline", "unit", "ratio"])
            self.assertGreater(min(row["halyard"], row["baseline"]), 0)
            self.assertEqual(row["ratio"], row["halyard"] / row["baseline"])

    def test_without_a_baseline_there_is_no_ratio(self):
        (row,) = json.loads(self.output("--json", "--rows", "replay", "--no-baseline"))
        self.assertGreater(row["halyard"], 0)
        self.assertEqual((row["name"], row["baseline"], row["ratio"]), ("replay", None, None))

    def test_the_table_has_a_line_for_each_chosen_row(self):
        self.assertRegex(
            self.output("--rows", "chain,replay", "--no-baseline"),
            r"\Aname +halyard +baseline +unit +ratio\n"
            r"replay +[\d.]+ +- +us +-\nchain +[\d.]+ +- +us +-\n"
            + (r"SIMULATED DEVICE: .*\n\Z" if SIMULATOR else r"\Z"),
        )

    @unittest.skipUnless(SIMULATOR, "needs two cards")
    def test_the_baseline_runs_on_a_second_card_and_frees_everything(self):
        result = bench("--rows", "replay", device=f"{DEVICE}://1")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stderr, r"\Acuda://1: Simulated \w+; baseline: raw CUDA\n\Z")

    def test_an_unknown_row_is_wrong_usage(self):
        result = bench("--rows", "fastest")
        self.assertEqual(result.returncode, 2)
        self.assertIn("round_trip", result.stderr)

    def test_a_missing_device_is_one_line_and_no_figures(self):
        result = bench(device=f"{DEVICE}://99")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertRegex(result.stderr, r"\Ahalyard-bench: .*99.*\n\Z")
