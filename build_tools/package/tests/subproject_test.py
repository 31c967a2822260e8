"""Halyard as a part of another project's build."""

import os
import re

from harness import BUILD, CMAKE, DEVICES, DRIVERS, ScratchTest, hello_line

GPU_DRIVERS = [driver for driver in DRIVERS if driver != "cpu"]
# What each of these leaves in the cache when it is looked for.
PACKAGES_OF_GPU_DRIVERS = r"(?im)^\w*(vulkan|spirv|cuda|_hip_|_hsa_|lz4)[\w-]*:"


def switches(on):
    names = ["amdgpu", "cuda", "hip", "vulkan"]
    return {f"HALYARD_DRIVER_{name.upper()}": "ON" if name in on else "OFF" for name in names}


class SubprojectTest(ScratchTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.halyard = cls.repository()
        cls.parent = cls.project("parent")
        cls.fetched = cls.build(cls.parent, HALYARD_URL=cls.halyard.as_uri(), **switches([]))

    def add_subdirectory(self, build, drivers):
        options = {"HALYARD_FOLDER": self.halyard, **switches(drivers)}
        if "cuda" in drivers:
            options["HALYARD_CUDA_INCLUDE_DIR"] = os.environ["HALYARD_CUDA_INCLUDE_DIR"]
        self.succeed(*self.configuration(self.parent, build, **options))
        return self.scratch / build

    def assert_settings_kept(self, build):
        before, after = (
            dict(line.split("=", 1) for line in (build / name).read_text().splitlines())
            for name in ("before.txt", "after.txt")
        )
        self.assertEqual({name: after.get(name) for name in before}, before)
        # What is new is Halyard's own or the result of a search, and nothing that CMake acts on.
        settings = re.compile(r"(BUILD|CMAKE(?!_HAVE_)|CPACK|CTEST|PROJECT)_|(?!halyard).*_FOUND")
        self.assertEqual(list(filter(settings.match, after.keys() - before.keys())), [])

    def test_kernel_runs(self):
        self.assertEqual(self.succeed(self.fetched / "hello", "cpu"), hello_line("cpu"))

    def test_only_the_static_library_is_built_and_nothing_is_tested_or_installed(self):
        built = (self.fetched / "_deps/halyard-build").rglob("*")
        self.assertEqual([x for x in built if x.is_file() and os.access(x, os.X_OK)], [])
        tests = self.succeed(CMAKE.with_name("ctest"), "--test-dir", self.fetched, "--show-only")
        self.assertIn("Total Tests: 0", tests)
        self.succeed(CMAKE, "--install", self.fetched, "--prefix", self.scratch / "prefix")
        self.assertEqual([x.name for x in (self.scratch / "prefix").rglob("*")], ["bin", "hello"])

    def test_translator_is_built_for_the_parents_kernels(self):
        if "vulkan" not in DEVICES:
            self.skipTest("there is no translator")
        build = self.add_subdirectory("all", GPU_DRIVERS)
        self.succeed(CMAKE, "--build", build, "--parallel", "1", "--target", "hello_kernels")
        words = [BUILD / "bin/halyard-hello-c", build / "hello_kernels.halyard", "vulkan"]
        self.assertEqual(self.succeed(*words), hello_line("vulkan"))

    def test_parent_keeps_its_settings(self):
        self.assert_settings_kept(self.fetched)
        self.assert_settings_kept(self.add_subdirectory("all", GPU_DRIVERS))

    def test_drivers_that_are_off_are_gone_and_their_packages_never_looked_for(self):
        self.assertRegex(self.attempt(self.fetched / "hello", "vulkan").stderr, r" auto, cpu\n")
        cache = (self.fetched / "CMakeCache.txt").read_text()
        self.assertNotRegex(re.sub("HALYARD_(DRIVER|AMDGPU).*", "", cache), PACKAGES_OF_GPU_DRIVERS)

    def test_layers_that_are_off_are_gone_and_their_packages_never_looked_for(self):
        layers = {f"HALYARD_LAYER_{name}": "OFF" for name in ("CAPTURE", "CHECK", "TRACE")}
        options = {"HALYARD_FOLDER": self.halyard, **switches([]), **layers}
        self.succeed(*self.configuration(self.parent, "bare", **options))
        bare = self.scratch / "bare"
        self.succeed(CMAKE, "--build", bare)
        self.assertEqual(self.succeed(bare / "hello", "cpu"), hello_line("cpu"))
        self.assertIn("HALYARD_LAYER_CHECK off", self.attempt(bare / "hello", "cpu?check=1").stderr)
        self.assertNotRegex((bare / "CMakeCache.txt").read_text(), r"(?im)^\w*(msgpack|nlohmann)")

    def test_each_driver_can_be_the_only_one_that_is_off(self):
        for off in GPU_DRIVERS:
            with self.subTest(off):
                on = set(GPU_DRIVERS) - {off}
                rules = (self.add_subdirectory("some", on) / "build.ninja").read_text()
                built = set(re.findall(r"-dhalyard_has_(\w+)", rules.lower()))
                self.assertEqual(built, on | {"cpu", "capture", "check", "trace"})
                self.assertNotIn(f"drivers/{off}/", rules)
