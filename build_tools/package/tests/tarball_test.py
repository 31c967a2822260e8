"""The tarball, unpacked and then moved to a path with spaces."""

import json
import os

from harness import BUILD, DEVICES, ROOT, ScratchTest, hello_line, launcher


class TarballTest(ScratchTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        tarball = cls.pack("TGZ", "*.tar.gz")
        cls.succeed("tar", "--extract", "--file", tarball)
        unpacked = cls.scratch / tarball.name.removesuffix(".tar.gz")
        cls.prefix = unpacked.rename(cls.scratch / "moved to here")
        cls.bin = cls.prefix / "bin"
        cls.engine = cls.build(cls.project("installed"), CMAKE_PREFIX_PATH=cls.prefix)
        cls.bundle = cls.engine / "hello_kernels.halyard"

    def test_kernel_of_a_project_that_finds_the_package_runs_on_every_driver(self):
        for driver in DEVICES:
            with self.subTest(driver):
                output = self.succeed(*launcher(self.bin, driver), self.engine / "hello", driver)
                self.assertEqual(output, hello_line(driver))

    def test_command_compiles_a_bundle_that_runs_on_every_driver(self):
        targets = ",".join({"gfx90a" if x in ("amdgpu", "hip") else x for x in DEVICES})
        words = ["installed/saxpy.cc", "-o", "compiled.halyard", "--target", targets]
        self.succeed(self.bin / "halyard", "compile", *words, HALYARD_KERNEL_CACHE_MB="0")
        build = self.build(self.project("c_only"), CMAKE_PREFIX_PATH=self.prefix)
        for driver in DEVICES:
            with self.subTest(driver):
                words = [*launcher(self.bin, driver), build / "hello", "compiled.halyard", driver]
                self.assertEqual(self.succeed(*words), hello_line(driver))

    def test_project_in_c_needs_no_other_package(self):
        options = {"CMAKE_PREFIX_PATH": self.prefix, "CMAKE_DISABLE_FIND_PACKAGE_absl": "ON"}
        build = self.build(self.project("c_only"), **options)
        self.assertEqual(self.succeed(build / "hello", self.bundle, "cpu"), hello_line("cpu"))

    def test_pkg_config_builds_a_program_in_cxx(self):
        kernels = self.engine / "hello_kernels_files"
        flags = [f"-I{kernels}/include", *self.pkg_config("--cflags", "halyard")]
        self.compile(*flags, "installed/hello.cc")
        libraries = [self.engine / "libhello_kernels.a", *self.pkg_config("--libs", "halyard")]
        self.succeed(os.environ["CXX"], "hello.o", *libraries, "-o", "hello-cxx")
        self.assertEqual(self.succeed("./hello-cxx", "cpu"), hello_line("cpu"))

    def test_pkg_config_builds_a_program_in_c(self):
        flags = self.pkg_config("--cflags", "halyard-c") + self.pkg_config("--libs", "halyard-c")
        self.succeed(os.environ["CC"], "-std=c99", "installed/hello.c", *flags, "-o", "hello-c")
        (library,) = self.prefix.rglob("libhalyard.so.1")
        output = self.succeed("./hello-c", self.bundle, "cpu", LD_LIBRARY_PATH=library.parent)
        self.assertEqual(output, hello_line("cpu"))

    def test_pkg_config_links_a_plugin_with_nothing_left_undefined(self):
        source = ROOT / "hal/testing/plugin.cc"
        (self.scratch / "plugin.cc").write_bytes(source.read_bytes())
        flags = ['-DSCHEME="mine"', "-DFLAW=", *self.pkg_config("--cflags", "halyard-plugin")]
        self.compile("-fPIC", *flags, "plugin.cc")
        flags = ["-shared", "-Wl,--no-undefined", *self.pkg_config("--libs", "halyard-plugin")]
        self.succeed(os.environ["CXX"], "plugin.o", *flags, "-o", "mine.so")
        plugin = self.scratch / "mine.so"
        listing = self.succeed(self.bin / "halyard", "devices", HALYARD_DRIVER_PATH=plugin)
        self.assertIn("the plugin mine was asked", listing)

    def test_llm_writes_the_tokens_that_the_one_in_the_build_folder_does(self):
        self.succeed(os.environ["HALYARD_RANDOM_MODEL"], "model")
        model = self.scratch / "model"
        flags = ["--device", "cpu", "--model", model, "--max-tokens", "8", "--json"]
        flags += ["--prompt", "Ahoy"]
        installed, built = (
            json.loads(self.succeed(folder / "halyard-llm", *flags))["tokens"]
            for folder in (self.bin, BUILD / "bin")
        )
        self.assertEqual((len(installed), installed), (8, built))

    def test_other_commands_run(self):
        self.assertIn("--device", self.succeed(self.bin / "halyard-bench", "--help"))
        unload = self.prefix / "libexec/halyard/halyard-cts-unload"
        self.assertIn("PASSED", self.succeed(unload, "--device", "cpu"))

    def test_nothing_leads_back_to_where_it_was_built(self):
        for path in self.prefix.rglob("*"):
            with self.subTest(path):
                self.assertTrue(path.resolve().is_relative_to(self.prefix))
                content = path.read_bytes() if path.is_file() else b""
                if content.startswith(b"\x7fELF"):
                    content = self.succeed("readelf", "--dynamic", path).encode()
                if path.suffix != ".a":
                    self.assertFalse(bytes(ROOT) in content or bytes(BUILD) in content)
