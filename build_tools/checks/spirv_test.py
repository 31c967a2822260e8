"""All of Halyard's own SPIR-V passes a current validator, whichever glslc compiles it."""

import os
import re
import struct
import subprocess
import unittest
from pathlib import Path

from halyard_compiler.bundle import unpack
from halyard_compiler.glsl import correct_alignments
from halyard_compiler.targets import GLSL_FLAGS, SPIRV
from layout import ROOT

BUILD = Path(os.environ["HALYARD_BUILD"])
TOOLS = Path(os.environ["HALYARD_SHADERC_DIR"], "bin")
COMPILERS = [os.environ["HALYARD_GLSLC"], TOOLS / "glslc"]
OPTIONS = [*GLSL_FLAGS, f"-I{ROOT}/device_libs/include"]
# The bundle, its further options for glslc, and its GLSL sources.
BUNDLES = [
    line.split("\t")
    for line in (BUILD / "build_tools/checks/spirv_bundles.tsv").read_text().splitlines()
]


def output_of(*command, given=b""):
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def compile_on_header(glslc, source):
    text = f"#version 460\n#include <halyard/kernel.glsl>\n{source}"
    return output_of(glslc, *OPTIONS, "-", "-o", "-", given=text.encode())


def alignments(module):
    """What the module's loads and stores claim, in order."""
    listing = output_of(TOOLS / "spirv-dis", "-", given=module).decode()
    return [int(claim) for claim in re.findall(r"Aligned (\d+)", listing)]


class SpirvTest(unittest.TestCase):
    def assert_valid(self, module):
        (version,) = struct.unpack_from("<I", module, 4)
        environment = "vulkan1.3" if version >= 0x10600 else "vulkan1.2"
        command = [TOOLS / "spirv-val", "--target-env", environment, "-"]
        result = subprocess.run(command, input=module, capture_output=True, check=False)
        self.assertEqual(result.returncode, 0, result.stderr.decode())

    def test_each_module_in_each_bundle_is_valid(self):
        self.assertTrue(BUNDLES)
        for bundle, _, sources in BUNDLES:
            entries = unpack(Path(bundle).read_bytes())
            for source in filter(None, sources.split(";")):
                self.assertIn(SPIRV.entry + Path(source).stem, entries, bundle)
            for name in (name for name in entries if name.startswith(SPIRV.entry)):
                with self.subTest(bundle=bundle, entry=name):
                    self.assert_valid(entries[name])

    def test_each_kernel_is_also_valid_from_a_current_glslc(self):
        for _, options, sources in BUNDLES:
            for source in filter(None, sources.split(";")):
                with self.subTest(source=source):
                    words = [*OPTIONS, *options.split(";"), source]
                    module = output_of(TOOLS / "glslc", *words, "-o", "-")
                    self.assert_valid(correct_alignments(module))

    def test_the_drivers_builtin_kernels_are_valid(self):
        sources = list(ROOT.glob("device_libs/vulkan/*.spvasm"))
        self.assertTrue(sources)
        for source in sources:
            with self.subTest(source=source):
                options = ["--target-env", "vulkan1.2", "-o", "-"]
                self.assert_valid(output_of(TOOLS / "spirv-as", *options, source))

    def test_the_benchmarks_baselines_are_valid(self):
        listings = list(BUILD.glob("tools/bench/vulkan_*.inc"))
        self.assertTrue(listings)
        for listing in listings:
            with self.subTest(listing=listing):
                words = [int(word, 16) for word in re.findall(r"0x\w+", listing.read_text())]
                self.assert_valid(struct.pack(f"<{len(words)}I", *words))

    def test_the_headers_pointers_are_valid_straight_from_glslc_and_need_only_4_bytes(self):
        source = """
            HALYARD_ARGUMENTS { FloatPtr x; IntPtr y; UintPtr z; };
            void main() { args.z.at[0] = uint(args.x.at[0]) + args.y.at[2]; }"""
        for glslc in COMPILERS:
            with self.subTest(glslc=glslc):
                module = compile_on_header(glslc, source)
                self.assert_valid(module)
                self.assertEqual(sorted(alignments(module)), [4, 4, 4, 8, 8, 8])

    def test_the_bundler_aligns_accesses_of_addresses_and_no_others(self):
        source = """
            HALYARD_POINTER(Loose, vec4, 4);
            HALYARD_POINTER(Table, Loose, 8);
            HALYARD_ARGUMENTS { Loose one; Loose two[2]; Table table; };
            void main() {
              Loose copies[2] = args.two;
              Loose one = args.one;
              args.table.at[0] = one;
              one.at[0] = copies[1].at[0];
            }"""
        for glslc in COMPILERS:
            with self.subTest(glslc=glslc):
                module = correct_alignments(compile_on_header(glslc, source))
                self.assert_valid(module)
                self.assertEqual([min(claim, 8) for claim in alignments(module)], [8] * 4 + [4] * 2)

    def test_the_bundler_gives_the_store_of_an_increment_the_declared_alignment(self):
        source = """
            layout(buffer_reference, buffer_reference_align = 4) buffer Counter { uint count; };
            HALYARD_POINTER(Loose, uvec4, 4);
            HALYARD_ARGUMENTS { Counter counter; Loose loose; };
            void main() { args.counter.count++; --args.loose.at[1]; }"""
        for glslc in COMPILERS:
            with self.subTest(glslc=glslc):
                module = correct_alignments(compile_on_header(glslc, source))
                self.assert_valid(module)
                self.assertEqual(alignments(module), [8, 4, 4, 8, 4, 4])


if __name__ == "__main__":
    unittest.main()
