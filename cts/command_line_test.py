"""The suite's command line, and validated.py. Takes the path of halyard-cts."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CTS = sys.argv[1]
GREETING = (
    "Validation Information: Khronos Validation Layer Active:\n"
    "    Current Enables: VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION.\n"
)


def run(*command, **options):
    return subprocess.run(
        command, capture_output=True, text=True, timeout=300, check=False, **options
    )


def validated(output, status=0):
    script = Path(__file__).with_name("validated.py")
    program = f"import sys; print({output!r}); sys.exit({status})"
    return run(sys.executable, script, sys.executable, "-c", program)


class CommandLineTest(unittest.TestCase):
    def test_wrong_usage_exits_with_two(self):
        for arguments in (
            [],
            ["--device"],
            ["--device", "cpu", "--colour"],
            ["--device", "cpu", "--gtest_colour=no"],
            ["--device", "cpu", "--gtest_filter=NoSuchTest.*"],
            ["--device", "cpu", "--stress", "10m"],
            ["--device", "cpu", "--stress", "0"],
        ):
            with self.subTest(arguments):
                result = run(CTS, *arguments)
                self.assertEqual(result.returncode, 2)
                self.assertTrue(result.stderr)

    def test_help_names_the_device_flag(self):
        result = run(CTS, "--help")
        self.assertEqual(result.returncode, 0)
        self.assertIn("--device", result.stdout)

    def test_driver_only_leaves_out_the_marked_suites_within_any_filter(self):
        def suites(*flags):
            listing = run(CTS, "--device=cpu", "--gtest_list_tests", *flags).stdout
            return set(re.findall(r"(?m)^(\w+)\.", listing))

        sources = "".join(path.read_text() for path in Path(__file__).parent.rglob("*_test.cc"))
        marked = set(re.findall(r"CTS_DRIVER_INDEPENDENT\((\w+)\)", sources))
        self.assertEqual(suites() - suites("--driver-only"), marked)
        chosen = "--gtest_filter=SemaphoreTest.*:OrderTest.*:SlotTest.*-Slot*"
        self.assertEqual(suites(chosen), {"SemaphoreTest", "OrderTest"})
        self.assertEqual(suites(chosen, "--driver-only"), {"OrderTest"})

    def test_missing_device_fails_with_one_line(self):
        result = run(CTS, "--device", "cpu://4096")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"\Acannot test cpu://4096: .*\n\Z")

    def test_a_copy_alone_on_the_path_loads_kernels_and_starts_itself(self):
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(CTS, Path(folder, "moved"))
            result = run(
                "moved",
                "--device=cpu",
                "--gtest_filter=GuestTest.InstallsNoSignalHandler",
                env=os.environ | {"PATH": folder},
                cwd="/",
            )
        self.assertEqual(result.returncode, 0, result.stdout)


class ValidatedTest(unittest.TestCase):
    def test_quiet_layer_passes_and_its_greeting_is_hidden(self):
        result = validated(GREETING + "passed")
        self.assertEqual((result.returncode, result.stdout), (0, "passed\n"))

    def test_message_missing_layer_or_failed_command_fails(self):
        for output, status in (
            (GREETING + "Validation Error: [ VUID-x ]", 0),
            (GREETING + "Validation Performance Warning: slow", 0),
            (GREETING.replace("SYNCHRONIZATION", "OTHER"), 0),
            ("passed", 0),
            (GREETING, 1),
        ):
            with self.subTest(output):
                self.assertEqual(validated(output, status).returncode, 1)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
