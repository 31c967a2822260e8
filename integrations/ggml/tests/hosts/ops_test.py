"""Runs ggml's own test-backend-ops, which compares each op with the host's CPU backend."""

import collections
import csv
import math
import random
import re
import unittest

from harness import HostTest, run

LEAST_CASES = 15_000
SEED = 19
CASES_FOR_EACH_TYPE = 3

# What the architectures that the backend is meant for cannot run without.
NEEDED = """ADD ADD_ID ARGSORT CLAMP CONCAT CONT CPY DIV FLASH_ATTN_EXT GATED_DELTA_NET GEGLU GELU
    GET_ROWS IM2COL L2_NORM MUL MUL_MAT MUL_MAT_ID NORM REPEAT RMS_NORM ROPE SCALE SET_ROWS SIGMOID
    SILU SOFTPLUS SOFT_MAX SSM_CONV SUM_ROWS SWIGLU SWIGLU_OAI TANH"""


def rough_size(parameters):
    """The product of a case's whole numbers, which mostly are its dimensions."""
    return math.prod(max(1, int(n)) for n in re.findall(r"(?<=[=,\[])\d+(?=[,\]]|$)", parameters))


class OpsTest(HostTest):
    def passed_cases(self, *flags):
        """Fails if a case does. The program also succeeds where it finds no such device."""
        result = run("test-backend-ops", "test", "-b", "HALYARD0", *flags)
        output = re.sub(r"\x1b\[[\d;]*m", "", result.stdout)
        self.assertEqual(re.findall(r".*FAIL.*", output)[:20], [], result.stderr[-2000:])
        self.assertEqual(result.returncode, 0, output[-1000:] + result.stderr[-2000:])
        self.assertIn("Backend HALYARD0: OK", output)
        return re.findall(r"(?m)^  (\w+)\((.*)\): OK$", output)

    def test_every_case(self):
        cases = self.passed_cases()
        print(f"{len(cases)} cases passed")
        self.assertGreaterEqual(len(cases), LEAST_CASES)
        self.assertEqual(set(NEEDED.split()) - {op for op, _ in cases}, set())

    def test_a_sample_of_each_op(self):
        """For simulators, which are slow: a few of the smaller cases of each op and type."""
        listing = self.succeed("test-backend-ops", "support", "-b", "HALYARD0", "--output", "csv")
        groups = collections.defaultdict(list)
        for row in csv.DictReader(listing.stdout.splitlines()):
            if row["supported"] == "1":
                first_type = re.search(r"type\w*=(\w+)|$", row["op_params"])[1]
                groups[row["op_name"], first_type].append(row["op_params"])
        chosen = collections.defaultdict(list)
        chooser = random.Random(SEED)
        for (op, _), cases in groups.items():
            cases.sort(key=rough_size)
            small = [case for case in cases if rough_size(case) <= 1 << 21] or cases[:1]
            chosen[op] += chooser.sample(small, min(len(small), CASES_FOR_EACH_TYPE))
        self.assertEqual(set(NEEDED.split()) - set(chosen), set())
        for op, cases in chosen.items():
            with self.subTest(op, seed=SEED):
                passed = self.passed_cases("-o", ",".join(f"{op}({case})" for case in cases))
                # The listing judges a case by its last op alone, so a test may yet be declined.
                if op in NEEDED.split():
                    self.assertIn(op, {name for name, _ in passed})


if __name__ == "__main__":
    unittest.main()
