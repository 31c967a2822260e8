"""Under RADV, the benchmark's translated kernels need little more than their GLSL does."""

import json
import os
import subprocess
import unittest
from typing import Any


def statistics(bundle: str) -> Any:
    command = [os.environ["HALYARD_KERNEL_STATS"], "--json", os.environ[bundle]]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


class RegistersTest(unittest.TestCase):
    def test_there_is_no_scratch_and_at_most_a_fifth_more_registers(self) -> None:
        translated, glsl = statistics("HALYARD_TRANSLATED"), statistics("HALYARD_GLSL")
        self.assertEqual(translated.keys(), glsl.keys())
        self.assertIn("matvec_q4", translated)
        for name, figures in translated.items():
            with self.subTest(name):
                self.assertEqual(figures["Scratch size"], 0)
                for registers in "VGPRs", "SGPRs":
                    self.assertLessEqual(5 * figures[registers], 6 * glsl[name][registers])
