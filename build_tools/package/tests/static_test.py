"""Programs that are linked statically with the flags of halyard.pc."""

import os
import re
import shutil

from harness import BUILD, DRIVERS, HERE, ScratchTest

PLUGIN = BUILD / "hal/plugins/good.so"


class StaticTest(ScratchTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.prefix = cls.install()
        shutil.copy(HERE / "projects/static/probe.cc", cls.scratch)
        cls.compile("-fPIE", *cls.pkg_config("--cflags", "halyard"), "probe.cc")

    def link(self, *flags):
        libraries = self.pkg_config("--libs", "halyard")
        self.succeed(os.environ["CXX"], *flags, "probe.o", *libraries, "-o", "probe")

    def test_a_fully_static_program_links_and_gets_an_error_from_all_that_would_load_code(self):
        expected = [f"{call} {driver}" for call in ("list", "open") for driver in DRIVERS]
        expected += [f"list {PLUGIN}", "open auto", "load"]
        for flag in "-static", "-static-pie":
            with self.subTest(flag):
                self.link(flag)
                output = self.succeed("./probe", PLUGIN, HALYARD_DRIVER_PATH=PLUGIN)
                refused = re.findall(r"(?m)^(.*): UNAVAILABLE: .*statically linked", output)
                self.assertCountEqual(refused, expected)

    def test_a_dynamic_program_is_not_taken_for_a_static_one(self):
        self.link("-static-libstdc++", "-static-libgcc")
        loader = re.search(r"interpreter: (.*)\]", self.succeed("readelf", "-l", "probe"))[1]
        for launcher in [], [loader]:
            with self.subTest(launcher):
                output = self.succeed(*launcher, "./probe", PLUGIN)
                self.assertIn("open cpu: OK\n", output)
                self.assertIn("load: OK\n", output)
