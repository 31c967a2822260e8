"""Tests halyard-sim, and the settings that a process reads once: launcher_test.py HALYARD_SIM."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

LAUNCHER = Path(sys.argv.pop(1))

PRELUDE = """
import ctypes as c, json, os, subprocess, sys
cuda = c.CDLL("libcuda.so.1")
def show(value): print(json.dumps(value), flush=True)
def get(function, *arguments):
    result = c.c_int()
    assert function(c.byref(result), *arguments) == 0
    return result.value
def resolve(name, version):
    pointer, status, flags = c.c_void_p(), c.c_int(-1), c.c_uint64(0)
    error = cuda.cuGetProcAddress_v2(name, c.byref(pointer), version, flags, c.byref(status))
    return error, status.value, pointer.value
def address(function): return c.cast(function, c.c_void_p).value
def retain():
    context = c.c_void_p()
    assert cuda.cuInit(0) == 0 and cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0) == 0
    assert cuda.cuCtxPushCurrent_v2(context) == 0
"""

BUSES = """
error = cuda.cuInit(0)
count = 0 if error else get(cuda.cuDeviceGetCount)
show(error or [get(cuda.cuDeviceGetAttribute, 33, i) for i in range(count)])
"""


def launch(*words, launcher=LAUNCHER, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "CUDA_VISIBLE_DEVICES"} | variables
    return subprocess.run(
        [launcher, *words], env=environment, capture_output=True, text=True, timeout=60
    )


def python(code, *flags, **options):
    return launch("cuda", *flags, "--", sys.executable, "-c", PRELUDE + code, **options)


class LauncherTest(unittest.TestCase):
    def shown(self, code, *flags, **options):
        result = python(code, *flags, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def test_command_gets_its_words_unchanged_and_gives_its_status(self):
        result = launch(
            "cuda", "--", "sh", "-c", 'echo "$@"; exit 7', "sh", "[a,b]", "--", "--help"
        )
        self.assertEqual((result.returncode, result.stdout), (7, "[a,b] -- --help\n"))

    def test_mistakes_are_named(self):
        for words, status, text in [
            (["cuda"], 2, "COMMAND"),
            (["cuda", "--gpus", "17", "--", "true"], 2, "0 to 16"),
            (["cuda", "--target", "gfx90a", "--", "true"], 2, "sm_80"),
            (["cuda", "--driver-version", "12", "--", "true"], 2, "12.0"),
            (["cuda", "--", "/nonexistent"], 1, "cannot run /nonexistent"),
        ]:
            result = launch(*words)
            self.assertEqual(result.returncode, status)
            self.assertIn(text, result.stderr)

    def test_copy_in_another_folder_needs_and_finds_the_library_beside_it(self):
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "bin").mkdir()
            moved = shutil.copy(LAUNCHER, Path(folder) / "bin")
            self.assertIn("is missing", python("", launcher=moved).stderr)
            libraries = "lib/halyard-sim/cuda"
            shutil.copytree(LAUNCHER.parents[1] / libraries, Path(folder) / libraries)
            self.assertIn(
                folder, self.shown("show(open('/proc/self/maps').read())", launcher=moved)
            )

    def test_visible_devices_choose_and_order_the_cards(self):
        for mask, expected in [
            ("2,0", [3, 1]),
            ("GPU-51b00001,0", [2, 1]),
            ("1,7,0", [2]),
            ("GPU-51b0000", 100),
            ("", 100),
            ("0,0", 101),
        ]:
            self.assertEqual(self.shown(BUSES, "--gpus", "3", CUDA_VISIBLE_DEVICES=mask), expected)

    def test_initialization_fails_as_asked(self):
        code = "show([cuda.cuDriverGetVersion(c.byref(c.c_int())), cuda.cuInit(0)])"
        self.assertEqual(self.shown(code, "--gpus", "0"), [0, 100])
        self.assertEqual(self.shown(code, "--init-error", "803"), [0, 803])
        self.assertEqual(self.shown(code, "--init-error", "34"), [34, 34])

    def test_nothing_works_before_initialization_or_after_a_fork(self):
        code = """
count = lambda: cuda.cuDeviceGetCount(c.byref(c.c_int()))
before = count()
cuda.cuInit(0)
if os.fork() == 0: os._exit(count())
show([before, count(), os.waitstatus_to_exitcode(os.wait()[1])])"""
        self.assertEqual(self.shown(code), [3, 0, 3])

    def test_requested_version_selects_the_abi(self):
        code = """show([
            resolve(b"cuCtxSynchronize", 12090) == (0, 0, address(cuda.cuCtxSynchronize)),
            resolve(b"cuCtxSynchronize", 13000) == (0, 0, address(cuda.cuCtxSynchronize_v2)),
            resolve(b"cuFuncGetParamInfo", 12030), resolve(b"cuMemAlloc_v2", 13000),
            resolve(b"cuGraphLaunch", 13000)])"""
        expected = [True, True, [0, 2, None], [0, 1, None], [0, 1, None]]
        self.assertEqual(self.shown(code, "--hide", "cuGraphLaunch"), expected)

    def test_older_driver_lacks_newer_functions_and_ptx(self):
        code = """
retain()
text = b".version 8.3 .target sm_80 .address_size 64"
show([get(cuda.cuDriverGetVersion), resolve(b"cuFuncGetParamInfo", 12020),
      resolve(b"cuInit", 12030)[0], cuda.cuModuleLoadData(c.byref(c.c_void_p()), text)])
cuda.cuDevicePrimaryCtxRelease_v2(0)"""
        self.assertEqual(
            self.shown(code, "--driver-version", "12.2"), [12020, [0, 1, None], 1, 222]
        )

    def test_live_exit_fails_the_command_but_not_its_children(self):
        leaked = python("retain()")
        self.assertEqual(leaked.returncode, 70)
        self.assertIn("leaked at exit: 1 context", leaked.stderr)
        self.assertEqual(python("retain()", "--allow-live-exit").returncode, 0)
        child = python(
            f"subprocess.run([sys.executable, '-c', {PRELUDE + 'retain()'!r}], check=True)"
        )
        self.assertEqual(child.returncode, 0)
        self.assertIn("left at exit: 1 context", child.stderr)


if __name__ == "__main__":
    unittest.main()
