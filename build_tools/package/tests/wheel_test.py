"""Installs the package as its users do, outside the checkout, and runs a kernel from it."""

import os
import sys
from pathlib import Path

import harness

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]

# It prints the result, the drivers, and where the package is.
PROGRAM = """
import array, sys, halyard
with halyard.open_device(sys.argv[1]) as device, device.create_queue() as queue:
    words = device.import_host(array.array("I", [1, 2, 3]))
    mix = device.load_executable(sys.argv[2]).find_kernel("mix")
    queue.dispatch(mix, 3, [words, words, halyard.u32(1)])
print(memoryview(words.view(halyard.u32)).tolist())
print(*sorted(driver.name for driver in halyard.list_devices()))
print(halyard.__file__)
"""


class WheelTest(harness.ScratchTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        repository = cls.repository()
        commit = cls.succeed("git", "-C", repository, "rev-parse", "HEAD").strip()
        # With the options and the layout of the main build, ccache has every object already. The
        # build's requirements come from this Python, so that nothing is fetched.
        options = [
            *("--no-index", "--no-build-isolation", "--check-build-dependencies"),
            *("--cache-dir", cls.scratch / "cache", "--config-settings", "build-dir=build"),
            f"git+{repository.as_uri()}@{commit}",
        ]
        cls.succeed(*PIP, "install", "--target", "from-git", *options, TMPDIR=cls.scratch)
        # pip keeps what it has built of a commit, so this builds nothing again.
        cls.succeed(*PIP, "wheel", "--wheel-dir", "built", *options, TMPDIR=cls.scratch)

    def check(self, python, folder, **variables):
        for driver in harness.DEVICES:
            launcher = harness.launcher(harness.BUILD / "bin", driver)
            command = *launcher, *python, "-c", PROGRAM, driver, os.environ["HALYARD_KERNELS"]
            result, drivers, module = self.succeed(*command, **variables).splitlines()
            self.assertEqual(result, "[4, 7, 10]")
            self.assertLessEqual(set(harness.DRIVERS), set(drivers.split()))
        package = Path(module).parent
        self.assertTrue(package.is_relative_to(folder))
        for name in "py.typed", "_core.pyi":
            self.assertTrue((package / name).is_file(), name)
        return package

    def test_pip_installs_a_git_url(self):
        folder = self.scratch / "from-git"
        self.check([sys.executable, "-S"], folder, PYTHONPATH=folder)

    def test_a_repaired_wheel_needs_only_what_every_linux_has(self):
        (built,) = (self.scratch / "built").iterdir()
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.succeed(sys.executable, "-m", "auditwheel", "repair", built, PATH=path)
        (wheel,) = (self.scratch / "wheelhouse").glob("halyard_gpu-*manylinux*.whl")
        folder = self.scratch / "venv"
        self.succeed(sys.executable, "-m", "venv", "--without-pip", folder)
        self.succeed(*PIP, "--python", folder / "bin/python", "install", "--no-index", wheel)

        (module,) = self.check([folder / "bin/python", "-I"], folder).glob("_core.*.so")
        lines = [line.split() for line in self.succeed("ldd", module).splitlines() if "=>" in line]
        outside = {name for name, _, path, *_ in lines if not Path(path).is_relative_to(folder)}
        system = {"libc.so.6", "libgcc_s.so.1", "libm.so.6", "libstdc++.so.6", "libz.so.1"}
        self.assertLessEqual(outside, system)
        exported = self.succeed("nm", "--dynamic", "--defined-only", "--just-symbols", module)
        self.assertEqual(exported, "PyInit__core\n")

        (licences,) = module.parents[1].glob("halyard_gpu-*.dist-info/licenses")
        others = {"nanobind": "Wenzel Jakob", "robin_map": "MIT License", "libzstd-dev": "BSD"}
        self.assert_licences(licences, others)
