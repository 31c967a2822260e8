"""`halyard replay` on the device under test, of captures that were made on the CPU."""

import os
import platform
import subprocess
import unittest

from command_fixture import DEVICE, TESTDATA, CommandTest


def run_program(variable, *words):
    subprocess.run([os.environ[variable], *words], check=True, capture_output=True, timeout=300)


class ReplayTest(CommandTest):
    @unittest.skipIf(DEVICE == "cpu" and platform.machine() != "x86_64", "it has no such variant")
    def test_a_capture_of_version_1_still_verifies(self):
        capture = str(TESTDATA / "version1.hcap")
        output = self.succeed("replay", capture, "--device", DEVICE, "--verify", "--repeat", "2")
        run = rb"Replayed 16 operations on \S+ in [\d.]+ s; 1084 bytes of results match.\n"
        failure = rb"Work failed in the captured run: .*injected fault\n"
        self.assertRegex(output, rb"\A" + failure + run + run + rb"\Z")

    def test_the_tiny_model_picks_the_same_tokens(self):
        run_program("HALYARD_RANDOM_MODEL", "model")
        prompt = ["--raw", "--prompt", "Ahoy", "--max-tokens", "3"]
        run_program("HALYARD_LLM", "--device", "cpu?capture=run.hcap", "--model", "model", *prompt)
        output = self.succeed("replay", "run.hcap", "--device", DEVICE, "--verify")
        self.assertRegex(output, rb"\AReplayed .*; [1-9]\d+ bytes of results match.\n\Z")
