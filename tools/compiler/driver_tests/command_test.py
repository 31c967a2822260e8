"""`halyard compile`, as a user runs it."""

import os
import platform
import shutil
import string
import sys
from pathlib import Path

from driver_fixture import RECURSIVE, TOOL, TRANSLATOR, FolderTest, kernel, needs_translator, shader
from halyard_compiler.bundle import unpack

HOST = platform.machine()
VARIANTS = {"x86_64": ["x86_64-avx2", "x86_64-avx512"], "aarch64": ["aarch64-dotprod"]}[HOST]


class CommandTest(FolderTest):
    def refuse(self, cause, *words, status=1, **variables):
        """Checks that the command fails and leaves an older output alone, and gives its errors."""
        older = self.write("out.halyard", "older")
        before = sorted(self.folder.iterdir())
        result = self.attempt(TOOL, "compile", *words, **variables)
        self.assertRegex(result.stderr, cause)
        self.assertNotIn("Traceback", result.stderr)
        self.assertEqual((result.returncode, result.stdout), (status, ""))
        self.assertEqual((older.read_text(), sorted(self.folder.iterdir())), ("older", before))
        return result.stderr

    def test_by_default_the_bundle_has_every_target(self):
        self.write("k.cc", kernel())
        messages = self.compile("k.cc")
        kernels = self.kernels()
        expected = {HOST, *VARIANTS, "gfx90a", "gfx950", "gfx12-generic"}
        expected |= {f"ptx-sm_{number}" for number in (50, 61, 75, 80)}
        self.assertLessEqual(expected, set(kernels))
        self.assertEqual({name for (name,) in kernels.values()}, {"put"})
        self.assertEqual(self.result(), 7)
        if TRANSLATOR:
            self.assertEqual((messages, self.result("vulkan")), ("", 7))

    def test_targets_are_named_singly_by_family_and_with_commas(self):
        self.write("k.cc", kernel())
        self.compile("k.cc", "--target", "sm_120+ptx87,gfx110X-all", "--target=gfx90a:xnack+")
        self.assertCountEqual(self.kernels(), ["ptx-sm_120", "gfx11-generic", "gfx90a:xnack+"])

    def test_a_new_architecture_gets_the_version_of_ptx_that_it_needs(self):
        self.write("k.cc", kernel())
        self.compile("k.cc", "--target", "sm_120")
        (code,) = unpack((self.folder / "out.halyard").read_bytes()).values()
        self.assertIn(b".version 8.7", code)

    def test_a_source_without_kernels_is_an_error(self):
        self.write("k.cc", "int Nothing() { return 0; }")
        self.refuse("have no kernels", "k.cc", "-oout.halyard", f"--target={HOST},sm_80,gfx942")

    def test_any_capital_letter_may_be_a_macro_also_with_a_digit(self):
        macros = [f"-D{x}{y}=64" for x in string.ascii_uppercase for y in ("", *string.digits)]
        self.write("k.cc", kernel("N", before="#include <halyard/async_copy.h>"))
        targets = [HOST, *VARIANTS, "sm_75", "sm_90", "gfx942", "gfx1100", "gfx1200"]
        targets += ["vulkan"] if TRANSLATOR else []
        self.compile("k.cc", *macros, "--target", ",".join(targets))
        self.assertEqual(self.result(), 64)

    def test_a_lesser_processor_replays_a_capture_and_refuses_code_that_it_lacks(self):
        self.write("k.cc", kernel())
        self.compile("k.cc", "--target", f"{HOST},{VARIANTS[0]}")
        self.assertEqual(self.result("cpu?capture=run.hcap"), 7)
        lesser = ["--device", f"cpu?target={HOST}"]
        self.succeed(TOOL, "replay", "run.hcap", "--verify", *lesser)
        _, better = unpack((self.folder / "out.halyard").read_bytes()).values()
        (self.folder / "bare.so").write_bytes(better)
        result = self.attempt(TOOL, "run", "bare.so", *lesser, "--kernel=put", "--workgroups=1")
        self.assertIn(f"which takes {HOST}; it has {VARIANTS[0]}", result.stderr)

    def test_sources_call_each_other_and_see_macros_and_folders(self):
        self.write("a.cc", kernel("Other() + SUM", before='#include "other.h"'))
        self.write("b/a.cc", '#include "other.h"\nuint32_t Other() { return FLAG * 100; }\n')
        self.write("$x #1/other.h", "#include <cstdint>\nuint32_t Other();\n")
        targets = f"--target={HOST},sm_80,gfx942" + (",vulkan" if TRANSLATOR else "")
        self.compile("a.cc", "-D", "SUM=2 + 3", "b/a.cc", "-DFLAG", "-I", "$x #1", targets)
        for device in ["cpu", "vulkan"] if TRANSLATOR else ["cpu"]:
            self.assertEqual(self.result(device), 105)

    def test_a_function_that_is_not_inlined_gives_an_amd_kernel_no_stack_of_unknown_size(self):
        square = "template <class T> [[gnu::noinline]] T Square(T a) { return a * a; }"
        self.write("k.cc", kernel("Square(*out)", before=square))
        self.compile("k.cc", "--target", "gfx942")
        (code,) = unpack((self.folder / "out.halyard").read_bytes()).values()
        self.assertIn(b".uses_dynamic_stack\xc2", code)  # MessagePack's false.

    def test_files_from_windows_compile_in_any_locale(self):
        def saved(text):
            return "\ufeff" + text.replace("\n", "\r\n")

        self.write("größe.h", saved("#define VALUE \\\n  9\n"))
        self.write("ядро.cc", saved(kernel("VALUE", before='#include "größe.h"')))
        self.write("value.glsl", "#define VALUE 8\r\n")
        self.write("put.comp", saved(shader("VALUE", before='#include "value.glsl"')))
        self.compile("ядро.cc", "--target", HOST, LC_ALL="C")
        self.assertEqual(self.result(), 9)
        self.compile("put.comp", LC_ALL="C")
        self.assertEqual((self.kernels(), self.result("vulkan")), ({"spirv": ["put"]}, 8))

    @needs_translator
    def test_a_glsl_kernel_takes_the_place_of_the_one_of_its_name(self):
        self.write("k.cc", RECURSIVE + kernel("2", "other"))
        self.write("put.comp", shader("3"))
        self.compile("k.cc", "put.comp", "--target", "vulkan")
        self.assertEqual([self.result("vulkan", name) for name in ("put", "other")], [3, 2])

    def test_an_error_is_shown_once_with_its_file_and_line(self):
        self.write("k.cc", kernel("nothing"))
        errors = self.refuse(r"my kernéls/k\.cc:4:\d+: error: .*nothing", "k.cc", "-oout.halyard")
        self.assertEqual((errors.count("error:"), errors.count("Vulkan")), (1, 0))
        self.write("put.comp", "\ufeff" + shader("nothing"))
        self.refuse(r"my kernéls/put\.comp:5: error: .*nothing", "put.comp", "-oout.halyard")

    def test_a_function_that_nothing_defines_is_an_error(self):
        self.write("k.cc", kernel("Missing()", before="uint32_t Missing();"))
        for target in HOST, "sm_80", "gfx942":
            self.refuse("undefined.*Missing", "k.cc", "-oout.halyard", "--target", target)

    @needs_translator
    def test_what_cannot_be_translated_is_an_error_that_says_how_to_leave_vulkan_out(self):
        self.write("k.cc", RECURSIVE)
        words = ["k.cc", "-oout.halyard", "--target", "sm_80,vulkan"]
        errors = self.refuse(rf"{self.folder}/k\.cc:[24]:\d+: error: ", *words)
        self.assertRegex(errors.splitlines()[-1], "Vulkan.*--target cpu,cuda,amdgpu")

    def test_wrong_usage_is_one_line_and_status_2(self):
        for name in "k.cc", "k.txt", "put.comp", "other/put.comp", "\udcff.comp":
            self.write(name, kernel())
        self.write("k.cc", kernel(before='#include "k.h"'))
        self.write("k.h", "")
        cases = [
            ("FILE", []),
            ("metal is no target", ["k.cc", "--target", "metal"]),
            ("gfx9999 is no AMD target", ["k.cc", "--target", "gfx9999"]),
            ("sm_x is no PTX target", ["k.cc", "--target", "sm_x"]),
            (f"which has {HOST}, ", ["k.cc", "--target", "x86_64-avx3"]),
            ("sm_120 needs [+]ptx87", ["k.cc", "--target", "sm_120+ptx80"]),
            ("k.h is both a source and", ["k.cc", "--target=sm_80", "-ok.h"]),
            ("--target names nothing", ["k.cc", "--target", ""]),
            ("-D takes NAME", ["k.cc", "-D", "1=2"]),
            ("--jobs", ["k.cc", "-j0"]),
            ("k.txt is named neither", ["k.txt"]),
            ("k.cc is given twice", ["k.cc", "./k.cc"]),
            ("two GLSL files are named put", ["put.comp", "other/put.comp"]),
            ("no kernel can be named", ["\udcff.comp"]),
            ("both a source and the output", ["k.cc", "-o", "k.cc"]),
        ]
        for cause, words in cases:
            with self.subTest(words):
                self.refuse(rf"\Ahalyard: .*{cause}.*\n\Z", "-oout.halyard", *words, status=2)
        self.assertIn("Examples:\n  halyard compile", self.succeed(TOOL, "compile", "--help"))

    def test_a_file_that_cannot_be_read_or_written_is_named(self):
        self.write("put.comp", shader("1"))
        self.refuse(r"\Ahalyard: absent.cc: No such file.*\n\Z", "absent.cc", "-oout.halyard")
        self.refuse(r"\Ahalyard: no/out: No such file.*\n\Z", "put.comp", "-ono/out")
        (self.folder / "loop").symlink_to("loop")
        self.refuse(r"\Ahalyard: loop: Too many levels.*\n\Z", "put.comp", "-oloop")
        self.refuse(r"\Ahalyard: /dev/full: No space.*\n\Z", "put.comp", "-o/dev/full")

    def test_a_missing_tool_is_one_message_that_says_what_to_install(self):
        programs = self.scratch / "bin"
        programs.mkdir()
        (programs / "python3").symlink_to(Path(sys.executable).resolve())
        for name in "as", "ld":
            (programs / name).symlink_to(shutil.which(name))
        bare = {"PATH": str(programs), "HALYARD_KERNEL_CLANG": "", "HALYARD_GLSLC": ""}
        self.write("k.cc", kernel())
        self.write("put.comp", shader("1"))
        words = ["k.cc", "-oout.halyard", "--target"]
        if not Path("/opt/rocm").exists() and "ROCM_PATH" not in os.environ:
            advice = r"\Ahalyard: .*cuda, amdgpu, hip, vulkan.*Install clang-22 and lld-22.*\n\Z"
            self.refuse(advice, *words, "all", **bare)
            self.assertRegex(self.compile("k.cc", **bare), advice)
            self.assertEqual((list(self.kernels()), self.result()), ([HOST, *VARIANTS], 7))
        self.refuse("Install glslc", "put.comp", "-oout.halyard", **bare)
        self.refuse("Install g[+][+]", *words, "cpu", **bare, CXX="")
        self.refuse("CXX is /nope", *words, "cpu", **bare, CXX="/nope")
        self.refuse('CXX is c "', *words, "cpu", **bare, CXX='c "', status=2)
        self.refuse("/nope was not.*llvm-22-dev", *words, "vulkan", HALYARD_TRANSLATOR="/nope")
        unlinked = self.script("unlinked", "exit 127")
        self.refuse("Install libllvm22", *words, "vulkan", HALYARD_TRANSLATOR=unlinked)
        self.refuse(r"\Ahalyard: compiling needs python3.*\n\Z", *words, "cpu", PATH="/nonexistent")

    @needs_translator
    def test_vulkan_takes_an_older_clang_than_one_that_is_too_new_for_the_translator(self):
        future = self.script("future", '[ "$1" = -dumpversion ] && echo 99.0 || echo nvptx64')
        self.write("k.cc", kernel())
        self.compile("k.cc", "--target", "vulkan", HALYARD_KERNEL_CLANG=future)
        self.assertEqual(self.result("vulkan"), 7)
