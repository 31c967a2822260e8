"""halyard_add_kernels() in a project of its own. The package tests have it beside the library."""

import os
import platform
import shutil

from driver_fixture import (
    CLANG,
    COMPILER,
    RECURSIVE,
    TRANSLATOR,
    FolderTest,
    kernel,
    needs_translator,
    shader,
)

CMAKE = os.environ["HALYARD_CMAKE"]
HOST = platform.machine()
BETTER = {"x86_64": "x86_64-avx2", "aarch64": "aarch64-dotprod"}[HOST]
PROJECT = f"""
cmake_minimum_required(VERSION 3.22)
project(kernels LANGUAGES CXX)
add_library(halyard_kernel_headers INTERFACE)
target_include_directories(halyard_kernel_headers INTERFACE "{COMPILER}/../../device_libs/include")
target_compile_features(halyard_kernel_headers INTERFACE cxx_std_20)
include("{COMPILER}/halyard_add_kernels.cmake")
"""
# Gives 1 where a kernel was compiled for more than the baseline, and 0 elsewhere.
IS_BETTER = """
#if defined(__AVX2__) || defined(__ARM_FEATURE_DOTPROD)
#define IS_BETTER 1
#else
#define IS_BETTER 0
#endif
"""


class CMakeTest(FolderTest):
    def configuration(self, text, generator="Ninja", **options):
        self.write("CMakeLists.txt", PROJECT + text)
        options = {
            "CMAKE_CXX_COMPILER_WORKS": "ON",
            "HALYARD_AMDGPU_TARGETS": "",
            "HALYARD_HOST_TARGETS": "",
            "HALYARD_KERNEL_CLANG": CLANG,
            "HALYARD_PTX_TARGETS": "",
            "HALYARD_TRANSLATOR": TRANSLATOR,
        } | options
        return [CMAKE, "-G", generator, "-Bbuild", *(f"-D{x}={y}" for x, y in options.items())]

    def configure(self, text, **options):
        return self.succeed(*self.configuration(text, **options))

    def build(self, target="k"):
        return self.succeed(CMAKE, "--build", "build", "--target", target)

    def results(self, device, *names, bundle="build/k.halyard"):
        return [self.result(device, name, bundle) for name in names or ["put"]]

    def test_a_changed_header_rebuilds_every_target_and_nothing_else_does(self):
        self.write("k.cc", kernel("VALUE + MORE", before="#include <value.h>"))
        self.write("shade.comp", shader("VALUE + MORE", before="#include <value.h>"))
        self.write("my headers/value.h", "#define VALUE 1000\n")
        self.configure(
            "halyard_add_kernels(k SOURCES k.cc GLSL_SOURCES shade.comp PTX_TARGETS sm_90+ptx81\n"
            f'  AMDGPU_TARGETS gfx942 HOST_TARGETS {BETTER} INCLUDE_DIRECTORIES "my headers"\n'
            '  DEFINITIONS "MORE=1 + 1" $<$<BOOL:0>:NEVER>)'
        )
        self.build()
        expected = [HOST, BETTER, "ptx-sm_90", "gfx942", "spirv"]
        self.assertEqual(list(self.kernels("build/k.halyard")), expected)
        self.assertIn("no work to do", self.build())

        before = (self.folder / "build/k_files/gfx942.co").read_bytes()
        self.write("my headers/value.h", "#define VALUE 2000\n")
        self.build()
        self.assertEqual(self.results("cpu") + self.results(f"cpu?target={HOST}"), [2002] * 2)
        names = ["shade", "put"] if TRANSLATOR else ["shade"]
        self.assertEqual(self.results("vulkan", *names), [2002] * len(names))
        ptx = (self.folder / "build/k_files/sm_90.ptx").read_text()
        self.assertRegex(ptx, r"(?s)\.version 8\.1.*2002")
        self.assertNotEqual((self.folder / "build/k_files/gfx942.co").read_bytes(), before)

    def test_clang_builds_portable_sources_for_better_hosts_with_the_projects_settings(self):
        self.write("better.h", IS_BETTER)
        which = (
            '#include "better.h"\n#ifndef __clang__\n#define __clang__ 0\n#endif\nint Library();'
        )
        value = "FLAG + LINKED + Library() + 10 * __clang__ + IS_BETTER"
        self.write("k.cc", kernel(value, before=which))
        self.write("tuned.cc", kernel("IS_BETTER", "tuned", before='#include "better.h"'))
        self.write("library.cc", "int Library() { return 100; }")
        self.configure(
            "add_library(library STATIC library.cc)\n"
            "target_compile_definitions(library INTERFACE LINKED=2000)\n"
            "halyard_add_kernels(k SOURCES k.cc HOST_SOURCES better.h tuned.cc ./k.cc\n"
            "  HOST_LIBRARIES library NO_TRANSLATION)\n"
            "halyard_add_kernels(plain HOST_SOURCES tuned.cc)\n",
            generator="Unix Makefiles",
            CMAKE_CXX_FLAGS="-DFLAG=30000 -g -Werror -Wall",
            HALYARD_HOST_TARGETS="x86_64-avx2;aarch64-dotprod",
        )
        self.assertNotIn("warning", self.build("all"))
        self.assertEqual(list(self.kernels("build/plain.halyard")), [HOST])
        self.assertEqual(self.results(f"cpu?target={BETTER}", "put", "tuned"), [32111, 0])

    def test_variants_have_the_baselines_settings_and_link_what_the_projects_compiler_built(self):
        twice = "template <class T, std::enable_if_t<sizeof(T) == 4, int> = 0> T Twice(T x)"
        self.write("tuned.in", "#define MADE 100\n")
        self.write(
            "tuned.cc",
            '#include <type_traits>\n#include "build/tuned.h"\n'
            f"{twice} {{ return 2 * x + MADE + LATE; }}\ntemplate int Twice(int);",
        )
        self.write("k.cc", kernel("Twice(3) + LATE + IS_BETTER", before=f"{twice};{IS_BETTER}"))
        self.write("exports.map", "{ global: halyard_kernel_*; halyard_entry_*; local: *; };")
        self.configure(
            "add_custom_command(OUTPUT tuned.h COMMAND cp ../tuned.in tuned.h)\n"
            "halyard_add_kernels(k SOURCES k.cc HOST_SOURCES k.cc tuned.cc tuned.h\n"
            "  NO_TRANSLATION HOST_LIBRARIES -Wl,--gc-sections,--version-script=../exports.map)\n"
            "target_compile_definitions(k_host PRIVATE LATE=1000)\n",
            generator="Unix Makefiles",
            HALYARD_HOST_TARGETS=BETTER,
        )
        self.assertNotIn("warning", self.build())
        self.assertEqual(list(self.kernels("build/k.halyard")), [HOST, BETTER])
        self.assertEqual(self.results("cpu") + self.results(f"cpu?target={HOST}"), [2107, 2106])

    def test_openmp_works_and_a_variant_that_would_not_load_is_left_out(self):
        if "clang" in os.environ["CXX"]:
            self.skipTest("clang's OpenMP runtime may not be installed")
        region = "int One() {\nint n = 0;\n#pragma omp parallel num_threads(1)\n++n;\nreturn n; }"
        self.write("k.cc", kernel("One() + IS_BETTER", before=region + IS_BETTER))
        self.write("odd.cc", kernel("IS_BETTER ? Lost() : 4", before="int Lost();" + IS_BETTER))
        self.configure(
            "halyard_add_kernels(k SOURCES k.cc NO_TRANSLATION HOST_LIBRARIES gomp)\n"
            "target_compile_options(k_host PRIVATE -fopenmp)\n"
            "halyard_add_kernels(odd SOURCES odd.cc NO_TRANSLATION)\n",
            HALYARD_HOST_TARGETS=BETTER,
        )
        self.assertRegex(self.build("all"), f"warning: {BETTER} is left out.*Lost")
        self.assertEqual(
            self.results("cpu") + self.results("cpu", bundle="build/odd.halyard"), [2, 4]
        )

    @needs_translator
    def test_vulkan_has_only_the_glsl_kernels_for_as_long_as_it_refuses_the_others(self):
        self.write("k.cc", '#ifdef HALYARD_VULKAN\n#include "late.h"\n#endif\n')
        self.write("shade.comp", shader("5"))
        clang = self.script("clang", f'exec "{CLANG}" "$@"')
        for generator in "Ninja", "Unix Makefiles":
            shutil.rmtree(self.folder / "build", ignore_errors=True)
            (self.folder / "late.h").unlink(missing_ok=True)
            text = "halyard_add_kernels(k SOURCES k.cc GLSL_SOURCES shade.comp)"
            self.configure(text, generator=generator, HALYARD_KERNEL_CLANG=clang)
            self.assertRegex(self.build(), "only the kernels in GLSL_SOURCES.*\n.*late.h")
            self.assertNotIn("Linking", self.build())
            self.write("late.h", RECURSIVE)
            self.assertRegex(self.build(), r"only the kernels in GLSL_SOURCES.*\n.*late.h:\d")
            self.write("late.h", kernel())
            self.assertNotIn("warning", self.build())
            self.assertEqual(self.results("vulkan", "put", "shade"), [7, 5])
        self.write("late.h", kernel("8"))
        self.script("clang", f'case "$*" in *VULKAN*) kill -9 $$; esac\nexec "{CLANG}" "$@"')
        self.assertIn("ended with status -9", self.attempt(CMAKE, "--build", "build").stderr)

    def test_what_only_the_projects_compiler_or_only_glsl_can_build_still_builds(self):
        if "clang" in os.environ["CXX"]:
            self.skipTest("the project's compiler is clang too")
        refusal = "#if __clang_major__ >= 20\n#error not for clang\n#endif"
        self.write("k.cc", kernel("IS_BETTER", before=refusal + IS_BETTER))
        self.write("put.comp", shader("5"))
        self.configure(
            f"halyard_add_kernels(k SOURCES k.cc GLSL_SOURCES put.comp HOST_TARGETS {BETTER})"
        )
        output = self.build()
        self.assertRegex(
            output, r"warning: .* instead of clang.*\n.*k\.cc:3:2: note: not for clang"
        )
        if TRANSLATOR:
            self.assertIn("warning: Vulkan gets only the kernels in GLSL_SOURCES", output)
        self.assertEqual(self.results(f"cpu?target={BETTER}") + self.results("vulkan"), [1, 5])

    @needs_translator
    def test_a_translation_error_names_its_line_and_the_ways_out_work(self):
        self.write("k.cc", RECURSIVE)
        self.configure("halyard_add_kernels(k SOURCES k.cc)")
        result = self.attempt(CMAKE, "--build", "build")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(
            result.stdout, rf"(?s){self.folder}/k\.cc:[24]:\d+: error: .*NO_TRANSLATION"
        )
        for keyword, switch in ("NO_TRANSLATION", "ON"), ("", "OFF"):
            text = f"halyard_add_kernels(k SOURCES k.cc {keyword})"
            self.assertIn("no code for vulkan", self.configure(text, HALYARD_TRANSLATION=switch))
            self.build()
            self.assertEqual(list(self.kernels("build/k.halyard")), [HOST])

    def test_without_clang_there_is_one_message_and_a_bundle_for_the_cpu(self):
        self.write("k.cc", kernel())
        text = "halyard_add_kernels(k SOURCES k.cc)\nhalyard_add_kernels(other SOURCES k.cc)"
        old = self.script("old-clang", "echo 14.0.6")
        output = self.configure(text, HALYARD_KERNEL_CLANG=old, HALYARD_PTX_TARGETS="cuda")
        (message,) = (line for line in output.splitlines() if "Halyard:" in line)
        self.assertRegex(message, "no code for cuda, .*vulkan, .*old-clang.*Install clang-22")
        self.build()
        self.assertEqual(self.results("cpu"), [7])

        for keyword, cause in ("PTX_TARGETS", "no PTX target"), ("HOST_TARGETS", "no target of"):
            result = self.attempt(
                *self.configuration(f"halyard_add_kernels(k SOURCES k.cc {keyword} x)")
            )
            self.assertIn(f"x is {cause}", result.stderr)
