"""Tests the flags of `halyard-sim amd`: launcher_test.py HALYARD_SIM."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

LAUNCHER = Path(sys.argv.pop(1))

COUNT_HIP_DEVICES = """
import ctypes
try: hip = ctypes.CDLL("libamdhip64.so.6")
except OSError: hip = ctypes.CDLL("libamdhip64.so.5")
count = ctypes.c_int()
print(hip.hipGetDeviceCount(ctypes.byref(count)), count.value)
"""


def launch(*words):
    return subprocess.run([LAUNCHER, "amd", *words], capture_output=True, text=True, timeout=60)


class LauncherTest(unittest.TestCase):
    def test_hip_finds_the_cards(self):
        result = launch("--gpus", "3", "--", sys.executable, "-c", COUNT_HIP_DEVICES)
        self.assertEqual((result.stdout, result.stderr), ("0 3\n", ""))

    def test_command_that_wants_no_gpu_is_not_disturbed(self):
        with tempfile.TemporaryDirectory() as folder:
            script = 'cd "$1" && umask 022 && echo a >f && ls && stat -c %a f && cat /proc/$$/maps'
            result = launch("--", "bash", "-c", script, "bash", folder)
        self.assertEqual((result.stdout.split()[:2], result.stderr), (["f", "644"], ""))
        self.assertNotIn("libhalyard-sim-amd.so", result.stdout)

    def test_copy_without_the_builds_rocm_takes_the_one_in_rocm_path(self):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for path in ["lib/halyard-sim/amd/libhalyard-sim-amd-preload.so", "bin/halyard-sim"]:
                (folder / path).parent.mkdir(parents=True)
                shutil.copy(LAUNCHER.parents[1] / path, folder / path)
            (folder / "lib/libhsa-runtime64.so.1").touch()
            command = [folder / "bin/halyard-sim", "amd", "--", "printenv", "LD_LIBRARY_PATH"]
            paths = subprocess.check_output(
                command, env=os.environ | {"ROCM_PATH": name}, text=True
            )
        self.assertIn(f"{name}/lib", paths.strip().split(":"))

    def test_mistakes_are_named(self):
        for flags, status, text in [
            (["--gpus", "17"], 2, "0 to 16"),
            (["--target", "sm_80"], 2, "such as gfx90a"),
            (["--target", "gfx90a,"], 2, "such as gfx90a"),
            (["--target", "gfx90a:xnack"], 2, "such as gfx90a"),
            (["--target", "gfx90a:xnack+,gfx942:xnack-"], 2, "one xnack mode"),
            (["--rocm", "/nonexistent"], 1, "/nonexistent/lib/libhsa-runtime64.so.1 is missing"),
        ]:
            result = launch(*flags, "--", "true")
            self.assertEqual(result.returncode, status)
            self.assertIn(text, result.stderr)


if __name__ == "__main__":
    unittest.main()
