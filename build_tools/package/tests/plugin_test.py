"""samples/plugin_driver, built against an installed Halyard."""

import re
import shutil

from harness import ROOT, ScratchTest


class PluginTest(ScratchTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.prefix = cls.install()
        source = shutil.copytree(ROOT / "samples/plugin_driver", cls.scratch / "driver")
        build = cls.build(source, CMAKE_PREFIX_PATH=cls.prefix, CMAKE_UNITY_BUILD="ON")
        cls.variables = {"HALYARD_DRIVER_PATH": build / "libserial.so"}

    def test_installed_suite_passes_and_skips_only_what_the_device_lacks(self):
        output = self.succeed(
            self.prefix / "bin/halyard-cts", "--device", "serial", **self.variables
        )
        self.assertRegex(output, r"OK \] RefusalTest.CallIsUnimplementedExactlyWhen")
        reasons = set(re.findall(r": Skipped\n(.*)\n", output))
        reasons.discard("no file system at hand has O_DIRECT")  # That is the machine's lack.
        lacks = {
            "no globals",
            "no import of device memory",
            "no matrix shapes",
            "no native stream",
            "no subgroup_shuffle",
            "no two cards that tell their free memory",
            "SPIR-V is not among the targets",
        }
        self.assertEqual(reasons, lacks)

    def test_shared_library_loads_it_and_says_that_it_has_no_globals(self):
        build = self.build(self.project("plugin_host"), CMAKE_PREFIX_PATH=self.prefix)
        output = self.succeed(build / "host", *self.variables.values(), build / "kernels.halyard")
        self.assertRegex(output, r"\Ay = 3, 6, 9, 12\nUnimplemented: .*serial://0.*globals.*\n\Z")
