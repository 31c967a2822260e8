"""A project whose Abseil is not the one that this build has."""

import os
import re
from pathlib import Path

from harness import BUILD, DEVICES, DRIVERS, ScratchTest, hello_line, launcher

OTHER = Path(os.environ["HALYARD_OTHER_ABSEIL"])


class OtherAbseilTest(ScratchTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.options = {"absl_DIR": OTHER / "lib/cmake/absl"}
        cls.installed = cls.options | {"CMAKE_PREFIX_PATH": cls.install()}

    def test_static_library_is_refused_with_both_versions_and_the_ways_out(self):
        command = self.configuration(self.project("installed"), "refused", **self.installed)
        result = self.attempt(*command)
        self.assertNotEqual(result.returncode, 0)
        ours = os.environ["HALYARD_ABSEIL_VERSION"]
        self.assertRegex(
            " ".join(result.stderr.split()),
            rf"built with Abseil {ours}, and the project has Abseil (?!{ours})\d+ in "
            rf"{re.escape(str(OTHER))}.*FetchContent.*COMPONENTS c",
        )

    def test_shared_library_works_beside_it_in_one_process(self):
        build = self.build(self.project("other_abseil"), **self.installed)
        output = self.succeed(build / "host", build / "hello_kernels.halyard", "cpu")
        self.assertRegex(output, r"\AINVALID_ARGUMENT: .*abacus")
        self.assertEqual(len(set(re.findall(r"/libabsl_status\.so\S*", output))), 2)
        self.assertTrue(output.endswith(hello_line("cpu")))

    def test_every_driver_builds_with_it_and_runs_a_kernel(self):
        options = {"HALYARD_URL": self.repository().as_uri(), "HALYARD_WARNINGS_AS_ERRORS": "ON"}
        if "cuda" in DRIVERS:
            options["HALYARD_CUDA_INCLUDE_DIR"] = os.environ["HALYARD_CUDA_INCLUDE_DIR"]
        for driver in {"amdgpu", "cuda", "hip", "vulkan"} - set(DRIVERS):
            options[f"HALYARD_DRIVER_{driver.upper()}"] = "OFF"
        build = self.build(self.project("parent"), **self.options, **options)
        self.succeed("ninja", "-C", build, "halyard_c")
        self.assertIn(f"{OTHER}/lib/libabsl_status.so", self.succeed("ldd", build / "hello"))
        for driver in DEVICES:
            with self.subTest(driver):
                output = self.succeed(*launcher(BUILD / "bin", driver), build / "hello", driver)
                self.assertEqual(output, hello_line(driver))
