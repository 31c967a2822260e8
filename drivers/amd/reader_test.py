"""The reader of code objects, on what clang writes and against what llvm-readelf prints."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import target_map
import yaml

LLVM = Path(os.environ["HALYARD_LLVM_PROGRAMS"])
DESCRIBE = os.environ["HALYARD_DESCRIBE"]
SOURCES = Path(__file__).parent / "testing"
PREBUILT = Path(target_map.__file__).parent / "prebuilt"

HIP = ["-x", "hip", "--offload-device-only", "--no-gpu-bundle-output", "-nogpuinc", "-nogpulib"]
FREESTANDING = ["--target=amdgcn-amd-amdhsa", "-nogpulib", "-nostdlib", "-w"]
COPIED_FIELDS = [
    ".symbol",
    ".kernarg_segment_size",
    ".group_segment_fixed_size",
    ".private_segment_fixed_size",
    ".wavefront_size",
    ".max_flat_workgroup_size",
]
HIDDEN_KINDS = [
    "hidden_block_count_x",
    "hidden_group_size_x",
    "hidden_grid_dims",
    "hidden_dynamic_lds_size",
    "hidden_queue_ptr",
]


def llvm(program, *words, **options):
    return subprocess.check_output([LLVM / program, *words], text=True, **options)


def describe(path):
    return json.loads(subprocess.check_output([DESCRIBE, path]))


def expected_kernel(kernel):
    arguments = kernel.get(".args", [])
    offsets = {argument[".value_kind"]: argument[".offset"] for argument in arguments}
    return {
        **{field: kernel[field] for field in COPIED_FIELDS},
        **{kind: offsets.get(kind) for kind in HIDDEN_KINDS},
        ".kernarg_segment_align": max(kernel[".kernarg_segment_align"], 16),
        ".uses_dynamic_stack": kernel.get(".uses_dynamic_stack", False),
        ".reqd_workgroup_size": kernel.get(".reqd_workgroup_size"),
        "parameters": [
            [a.get(".name", ""), a[".value_kind"] == "global_buffer", a[".offset"], a[".size"]]
            for a in arguments
            if not a[".value_kind"].startswith("hidden_")
        ],
    }


def according_to_readelf(path):
    text = llvm("llvm-readelf", "--file-header", "--dyn-syms", "--notes", path)
    notes = [yaml.safe_load(note) for note in re.findall(r"(?ms)---$.*?^\.\.\.$", text)]
    variables = re.findall(r"(?m)(\d+) OBJECT .* (?!__hip_cuid)(\w+)$", text)
    return {
        "target": notes[0]["amdhsa.target"].removeprefix("amdgcn-amd-amdhsa--"),
        "version": int(re.search(r"ABI Version: +(\d+)", text)[1]) + 2,
        "kernels": {k[".name"]: expected_kernel(k) for n in notes for k in n["amdhsa.kernels"]},
        "globals": {name: int(size) for size, name in variables},
        "refusals": {},
    }


class ReaderTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.object = self.folder / "kernels.co"

    def compile_hip(self, source, target, *flags):
        words = [*HIP, f"--offload-arch={target}", "-O1", *flags]
        llvm("clang", *words, SOURCES / source, "-o", self.object)

    def compile_opencl(self, text, *flags):
        words = [*FREESTANDING, "-mcpu=gfx90a", *flags, "-x", "cl", "-cl-std=CL2.0"]
        llvm("clang", *words, "-", "-o", self.object, input=text)

    def check(self, path=None):
        description = describe(path or self.object)
        del description["traits"], description["constants"]
        self.assertEqual(description, according_to_readelf(path or self.object))
        return description

    def refusals(self):
        """What each refused kernel is said to need."""
        pattern = r'UNIMPLEMENTED: the kernel "{}" needs (.*), which .*'
        return {
            name: re.fullmatch(pattern.format(name), message)[1]
            for name, message in describe(self.object)["refusals"].items()
        }

    def test_every_processor_of_the_map_reads_as_in_readelf(self):
        for processor in target_map.PROCESSORS:
            with self.subTest(processor.name):
                version = f"-mcode-object-version={processor.version}"
                self.compile_hip("stock.hip", processor.name, version)
                self.assertEqual(self.check()["target"], processor.name)

    def test_the_prebuilt_objects_read_as_in_readelf(self):
        for target in target_map.expand("prebuilt"):
            with self.subTest(target):
                self.assertEqual(self.check(PREBUILT / f"{target}.co")["target"], target)

    def test_each_version_mode_and_wave_size_reads_as_in_readelf(self):
        cases = [
            ("gfx90a:xnack+", 4, 64),
            ("gfx90a:sramecc-", 5, 64),
            ("gfx90a:sramecc+:xnack-", 6, 64),
            ("gfx1100", 4, 32),
            ("gfx1100", 5, 64),
            ("gfx1100", 6, 32),
            ("gfx9-4-generic:xnack+", 6, 64),
        ]
        for target, version, wave in cases:
            with self.subTest(target=target, version=version):
                flags = [f"-mcode-object-version={version}", *["-mwavefrontsize64"] * (wave == 64)]
                self.compile_hip("stock.hip", target, *flags)
                found = self.check()
                self.assertEqual((found["target"], found["version"]), (target, version))
                self.assertEqual(found["kernels"]["tiles"][".wavefront_size"], wave)
                self.assertEqual(
                    found["globals"], {"counts": 20, "counts_pointer": 8, "zeros": 400}
                )

    def test_a_processor_outside_the_map_is_named_by_its_metadata(self):
        self.compile_hip("stock.hip", "gfx803")
        self.assertEqual(self.check()["target"], "gfx803")

    def test_debug_information_may_go_but_symbols_may_not(self):
        self.compile_hip("stock.hip", "gfx90a", "-g", "-gz")
        found = self.check()
        llvm("llvm-strip", "--strip-debug", self.object)
        self.assertEqual(self.check(), found)
        llvm("llvm-strip", self.object)
        self.assertIn("is stripped", describe(self.object)["error"])

    def test_a_required_size_and_names_are_read(self):
        self.compile_opencl(
            "kernel __attribute__((reqd_work_group_size(8, 4, 2))) void k(global int* to) {}",
            "-cl-kernel-arg-info",
        )
        kernel = self.check()["kernels"]["k"]
        self.assertEqual(kernel[".reqd_workgroup_size"], [8, 4, 2])
        self.assertEqual(kernel["parameters"], [["to", True, 0, 8]])

    def test_opencl_records_const_and_the_types_of_numbers(self):
        self.compile_opencl(
            "typedef float real;"
            "kernel void k(global const int* a, constant int* b, global int* c,"
            "              global int* restrict only_read, float d, unsigned int e, ushort f,"
            "              real g, float2 h) { *c = *a + *b + *only_read; }",
            "-O2",
        )
        traits = describe(self.object)["traits"]["k"]
        self.assertEqual(traits, "const const mutable const float integer ? ? ?")

    def test_hip_records_types_only_for_restrict_and_in_mangled_names(self):
        self.compile_hip("types.hip", "gfx90a")
        expected = {
            "plain": "? ? ? ?",
            "restricted": "const mutable",
            "_Z7mangledPKfPffi": "const mutable float integer",
        }
        self.assertEqual(describe(self.object)["traits"], expected)

    def test_constant_variables_are_told_from_the_others(self):
        self.compile_hip("types.hip", "gfx90a")
        found = describe(self.object)
        self.assertEqual(found["constants"], ["address", "factors", "zeros"])
        self.assertEqual(len(found["globals"]), 5)

    def test_objects_linked_together_keep_all_their_kernels(self):
        for name in ("a", "b"):
            self.compile_opencl(f"kernel void {name}() {{}}", "-c")
            self.assertIn("not linked", describe(self.object)["error"])
            self.object.rename(self.folder / name)
        llvm("ld.lld", "-shared", self.folder / "a", self.folder / "b", "-o", self.object)
        self.assertEqual(list(self.check()["kernels"]), ["a", "b"])

    def test_only_the_kernels_that_use_a_service_are_refused(self):
        self.compile_hip("services.hip", "gfx90a", "-DPRINTS", "-DALLOCATES")
        self.assertEqual(
            self.refusals(), {"prints": "printf or assert", "allocates": "the device heap"}
        )

    def test_services_that_are_only_declared_refuse_nothing(self):
        self.compile_hip("services.hip", "gfx90a", "-O0")
        self.assertIn("hidden_hostcall_buffer", llvm("llvm-readelf", "--notes", self.object))
        self.assertEqual(self.refusals(), {})

    def test_unoptimized_code_is_judged_by_the_routines_that_it_has(self):
        self.compile_hip("services.hip", "gfx90a", "-O0", "-DPRINTS")
        self.assertEqual(self.refusals()["prints"], "printf or assert")
        self.compile_hip("services.hip", "gfx90a", "-O0", "-DALLOCATES")
        self.assertEqual(self.refusals()["allocates"], "the device heap")
        self.compile_hip("services.hip", "gfx90a", "-O0", "-DALLOCATES", "-DPRINTS")
        self.assertEqual(self.refusals()["prints"], "printf, assert or the device heap")

    def test_buffered_printf_and_opencl_objects_are_refused(self):
        self.compile_opencl(
            "global char* __printf_alloc(uint size) {"
            "  return ((global char* constant*)__builtin_amdgcn_implicitarg_ptr())[9]; }"
            'kernel void prints(int x) { printf("%d", x); }'
        )
        self.assertEqual(self.refusals(), {"prints": "printf or assert"})
        self.compile_opencl("kernel void tiles(local int* tile) {}")
        self.assertIn("local pointer", self.refusals()["tiles"])

    def test_globals_with_constructors_are_refused(self):
        self.compile_hip("services.hip", "gfx90a", "-DCONSTRUCTS", "-fgpu-allow-device-init")
        self.assertEqual(self.refusals()["plain"], "the constructors of its globals")

    def test_managed_variables_are_refused_and_are_no_globals(self):
        self.compile_hip("services.hip", "gfx90a", "-DMANAGES")
        self.assertEqual(self.refusals()["manages"], "managed variables")
        self.assertEqual(describe(self.object)["globals"], {})

    def test_a_kernel_that_preloads_its_arguments_is_known(self):
        self.compile_hip("services.hip", "gfx942", "-mllvm", "-amdgpu-kernarg-preload-count=4")
        self.assertTrue(describe(self.object)["kernels"]["plain"]["preloads_kernargs"])


if __name__ == "__main__":
    unittest.main()
