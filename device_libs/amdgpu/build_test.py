"""How targets are named, and how a user's build comes by the builtin kernels."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import target_map

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CMAKE = os.environ["HALYARD_CMAKE"]
LLVM = Path(os.environ["HALYARD_LLVM_PROGRAMS"]).parent
COMPILERS = re.compile(r"clang|lld|llvm|hip|python")
EMBEDDED = "drivers/amd/embedded.cc"
OPTION = "-DHALYARD_AMDGPU_DEVICE_BINARY_"


def run(*words, **options):
    return subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="a folder ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def succeed(self, result):
        self.assertEqual(result.returncode, 0, result.stdout)
        return result.stdout

    def refuse(self, result, cause):
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(cause, " ".join(result.stdout.split()))


class NamesTest(InFolder):
    def expand_in_cmake(self, names):
        script = self.folder / "expand.cmake"
        script.write_text(
            "cmake_minimum_required(VERSION 3.22)\n"
            f'include("{HERE}/target_map.cmake")\n'
            f'halyard_internal_expand_amdgpu_targets("{names}" objects)\n'
            'message("${objects}")\n'
        )
        return run(CMAKE, "-P", script)

    def test_names_come_to_the_fewest_objects_in_python_and_in_cmake(self):
        cases = {
            "gfx110X-all": "gfx11-generic",
            "gfx110X-all;gfx115X-igpu": "gfx11-generic",
            "gfx1100, gfx110X-dgpu": "gfx1100;gfx11-generic",
            "dcgpu-all": "gfx9-generic;gfx908;gfx90a;gfx9-4-generic",
            "dgpu-all": "gfx9-generic;gfx10-1-generic;gfx10-3-generic;gfx11-generic;gfx12-generic",
            "gfx90a:sramecc+:xnack-;gfx90a;gfx90a": "gfx90a:sramecc+:xnack-;gfx90a",
        }
        for names, objects in cases.items():
            with self.subTest(names):
                self.assertEqual(";".join(target_map.expand(names)), objects)
                self.assertEqual(self.succeed(self.expand_in_cmake(names)).strip(), objects)

    def test_kernels_get_code_for_every_gpu_that_the_prebuilt_builtins_open(self):
        self.assertLessEqual(set(target_map.expand("prebuilt")), set(target_map.expand("common")))

    def test_unknown_names_and_modes_are_refused(self):
        for name in ("gfx9999", "gfx1100:xnack+", "gfx90a:xnack"):
            with self.subTest(name):
                self.assertRaisesRegex(ValueError, "is no AMD target", target_map.expand, name)
                self.refuse(self.expand_in_cmake(name), f"{name} is no AMD target")

    def test_the_check_finds_a_fragment_that_has_drifted(self):
        copy = self.folder / "target_map.py"
        copy.write_text(Path(target_map.__file__).read_text())
        self.succeed(run(sys.executable, copy))
        self.succeed(run(sys.executable, copy, "--check"))
        copy.write_text(copy.read_text().replace("0x3F", "0x3B"))
        self.refuse(run(sys.executable, copy, "--check"), "target_map.inc is out of date")


class ScriptTest(InFolder):
    def build(self, *words):
        script = HERE / "build_binaries.py"
        return run(sys.executable, "-B", script, "--output-dir", self.folder, *words)

    def test_the_check_finds_a_changed_byte(self):
        words = ["--targets", "gfx90a", "--rocm-path", LLVM]
        self.succeed(self.build(*words))
        if self.build(*words, "--check").returncode == 77:
            self.skipTest("this is not the pinned clang")
        self.succeed(self.build(*words, "--check"))
        binary = self.folder / "gfx90a.co"
        binary.write_bytes(binary.read_bytes().replace(b"halyard_fill", b"halyard_fall", 1))
        self.refuse(self.build(*words, "--check"), ": gfx90a.co")

    def test_a_folder_without_clang_is_named_and_nothing_is_written(self):
        self.refuse(self.build("--rocm-path", self.folder), f"no clang in {self.folder}")
        self.assertEqual(list(self.folder.iterdir()), [])


class ConfigureTest(InFolder):
    def setUp(self):
        """Makes a path that has every program but the compilers of device code, and Python."""
        super().setUp()
        self.hidden = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/rocm/llvm/bin"]
        programs = self.folder / "bin"
        programs.mkdir()
        found = {path.name: path for folder in self.hidden for path in Path(folder).glob("*")}
        for name, path in found.items():
            if not COMPILERS.search(name):
                (programs / name).symlink_to(path)
        kept = re.compile("CI|HOME|LANG|LC_.*|XDG_CACHE_HOME|CCACHE_.*")
        self.environment = {name: os.environ[name] for name in filter(kept.fullmatch, os.environ)}
        # With the layout, the preset and the locale of the main build, ccache has every object.
        self.source = self.folder / "halyard"
        shutil.copytree(ROOT, self.source, ignore=shutil.ignore_patterns("build", ".*"))
        self.environment |= {"PATH": str(programs), "CCACHE_BASEDIR": str(self.source)}
        self.build = self.source / "build"

    def configure(self, *options):
        return run(
            *(CMAKE, "-S", self.source, "--preset", "default", *options),
            f"-DCMAKE_CXX_COMPILER_LAUNCHER={os.environ['CMAKE_CXX_COMPILER_LAUNCHER']}",
            f"-DCMAKE_PROJECT_halyard_INCLUDE={HERE / 'testing/blit.cmake'}",
            f"-DCMAKE_IGNORE_PATH={';'.join(self.hidden)}",
            f"-DHALYARD_HSA_INCLUDE_DIR={os.environ['HALYARD_HSA_INCLUDE_DIR']}",
            "-DHALYARD_BUILD_PROGRAMS=OFF",
            "-DHALYARD_DRIVER_CUDA=OFF",
            "-DHALYARD_DRIVER_VULKAN=OFF",
            env=self.environment,
        )

    def ninja(self, *words):
        return self.succeed(run("ninja", "-C", self.build, *words, env=self.environment))

    def embedded(self):
        self.ninja(EMBEDDED)
        text = (self.build / EMBEDDED).read_text()
        images = (self.build / f"{EMBEDDED}.bin").read_bytes()
        entries = re.findall(r'{"(.*)", {images \+ (\d+), (\d+)}', text)
        return {target: images[int(offset) :][: int(size)] for target, offset, size in entries}

    def build_and_run(self):
        simulator = os.environ.get("HALYARD_SIMULATOR")
        if not simulator:
            self.skipTest("there is no simulated AMD GPU")
        self.ninja("-j1", "blit")
        output = self.succeed(run(simulator, "amd", "--", self.build / "blit"))
        self.assertEqual(output, "a--dea--\n")

    # One test, since most of its time is the first configuration.
    def test_the_drivers_need_no_clang_until_source_mode_is_asked_for(self):
        self.succeed(self.configure())
        commands = self.ninja("-t", "commands")
        self.assertIn("libhalyard_amdgpu.a", commands)
        self.assertNotRegex(commands.replace(str(ROOT), ""), "clang|lld|python")
        prebuilt = {path.stem: path.read_bytes() for path in HERE.glob("prebuilt/*.co")}
        self.assertEqual(self.embedded(), prebuilt)
        with self.subTest("the driver works"):
            self.build_and_run()

        self.refuse(
            self.configure(f"{OPTION}TARGETS=gfx110X-all;gfx90a:xnack+"),
            "no prebuilt builtin kernels for gfx90a:xnack+",
        )
        self.refuse(self.configure(f"{OPTION}BUILD_MODE=sauce"), "prebuilt or source, not 'sauce'")
        self.refuse(self.configure(f"{OPTION}BUILD_MODE=source"), "needs clang and lld")
        self.succeed(
            self.configure(f"{OPTION}TOOLCHAIN={LLVM}", f"-DPython3_EXECUTABLE={sys.executable}")
        )
        built = self.embedded()
        self.assertEqual(list(built), ["gfx11-generic", "gfx90a:xnack+"])
        for target, image in built.items():
            self.assertIn(f"amdgcn-amd-amdhsa--{target}".encode(), image)

        (self.folder / "llvm").symlink_to(LLVM)
        self.environment["ROCM_PATH"] = str(self.folder)
        self.succeed(self.configure(f"{OPTION}TOOLCHAIN=", f"{OPTION}TARGETS=gfx1031"))
        self.assertEqual(list(self.embedded()), ["gfx1031"])


if __name__ == "__main__":
    unittest.main()
