"""The compile driver's cache: when it saves a run of a tool, and when it must not."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

from driver_fixture import CLANG, COMPILER, TRANSLATOR, FolderTest, kernel, needs_translator, shader
from halyard_compiler.bundle import unpack
from halyard_compiler.cache import SHARDS, SUFFIX, Cache, key_of


class CachedCompileTest(FolderTest):
    def setUp(self):
        super().setUp()
        self.log = self.scratch / "log"
        self.environment["HALYARD_KERNEL_CLANG"] = self.logged("clang", CLANG)
        self.write("k.cc", kernel("VALUE", before="#include <value.h>"))
        self.write("second/value.h", "#define VALUE 1001\n")

    def logged(self, name, program, after=""):
        """Makes a wrapper that notes each run of the program that does more than preprocess."""
        note = f'case " $* " in *" -E "*) ;; *" -o "*) echo >>{self.log}; esac'
        return self.script(name, f'{note}\n"{program}" "$@" || exit\n{after}')

    def build(self, *words, target="sm_80", **variables):
        """Gives the code for the target. The log is then there only if a tool had to run."""
        self.log.unlink(missing_ok=True)
        self.compile(*words, "--target", target, **variables)
        return b"".join(unpack((self.folder / "out.halyard").read_bytes()).values())

    def expect(self, value, *words, cached, **variables):
        code = self.build("k.cc", "-Ifirst", "-Isecond", *words, **variables)
        self.assertIn(str(value).encode(), code)
        self.assertEqual(not self.log.exists(), cached)

    def test_a_changed_source_header_or_macro_is_compiled_and_each_version_is_kept(self):
        self.expect(1001, cached=False)
        self.expect(1001, cached=True)
        header = self.folder / "second/value.h"
        times = header.stat().st_atime_ns, header.stat().st_mtime_ns
        header.write_text("#define VALUE 1002\n")
        os.utime(header, ns=times)
        self.expect(1002, cached=False)
        header.write_text("#define VALUE 1001\n")
        self.expect(1001, cached=True)
        self.write("k.cc", kernel("VALUE + MORE", before="#include <value.h>"))
        self.expect(1011, "-DMORE=10", cached=False)
        self.expect(1021, "-DMORE=20", cached=False)
        self.expect(1011, "-DMORE=10", cached=True)

    def test_a_new_header_that_hides_another_or_is_asked_for_is_noticed(self):
        self.expect(1001, cached=False)
        choice = (
            '#if __has_include("tuning.h")\n#define VALUE 1003\n#else\n#define VALUE 1002\n#endif'
        )
        self.write("first/value.h", choice)
        self.expect(1002, cached=False)
        self.write("second/tuning.h", "")
        self.expect(1003, cached=False)

    def test_a_new_header_is_noticed_wherever_the_compiler_looks(self):
        self.write("second/value.h", '#include "deep/outer.h"')
        self.write("second/deep/outer.h", '#include "inner.h"')
        for value, folder in enumerate(("path", "first", "second/deep"), 2001):
            self.write(f"{folder}/inner.h", f"#define VALUE {value}\n")
            self.expect(value, cached=False, CPATH=str(self.folder / "path"))
        asks = '#define NAME "late.h"\n#if __has_include(NAME)\n#define VALUE 2005\n#else\n'
        self.write("second/deep/inner.h", asks + "#define VALUE 2004\n#endif\n")
        self.expect(2004, cached=False)
        self.write("second/deep/late.h", "")
        self.expect(2005, cached=False)

    def test_code_for_the_machine_that_compiles_is_not_kept(self):
        cxx = self.logged("cxx", os.environ["CXX"])
        self.write("k.cc", 'extern "C" { int halyard_kernel_put; }')
        tools = {"CXX": f"{cxx} -mtune=native", "HALYARD_KERNEL_CLANG": "/nonexistent"}
        for _ in range(2):
            self.build("k.cc", target=os.uname().machine, **tools)
            self.assertEqual(self.log.read_text(), "\n\n")

    def test_a_header_that_changes_while_it_is_compiled_is_not_taken_for_what_was_read(self):
        edit = 'case "$*" in *" -E "*) ;; *k.cc) echo "#define VALUE 1002" >second/value.h; esac'
        self.logged("clang", CLANG, after=edit)
        self.expect(1001, cached=False)
        self.expect(1002, cached=False)

    def test_another_compiler_is_run_even_behind_the_same_wrapper(self):
        inner = self.script("inner", f'exec "{CLANG}" "$@"')
        self.logged("clang", inner)
        self.expect(1001, cached=False)
        self.script("inner", f'[ "$1" != --version ] || echo patched\nexec "{CLANG}" "$@"')
        self.expect(1001, cached=False)
        self.logged("clang", inner, after="true")
        self.expect(1001, cached=False)

    @needs_translator
    def test_another_translator_is_run_and_a_copy_of_the_same_one_is_not(self):
        def runs(translator):
            self.build("k.cc", "-Isecond", target="vulkan", HALYARD_TRANSLATOR=translator)
            return len(self.log.read_text()) if self.log.exists() else 0

        self.assertEqual(runs(self.logged("translator", TRANSLATOR)), 4)
        self.assertEqual(runs(self.logged("copy", TRANSLATOR)), 0)
        self.assertEqual(runs(self.logged("copy", TRANSLATOR, after="true")), 1)

    def test_glsl_is_cached_until_its_header_changes(self):
        glslc = {"HALYARD_GLSLC": self.logged("glslc", os.environ["HALYARD_GLSLC"])}
        self.write("put.comp", shader("VALUE", before='#include "a  b/c d.glsl"'))
        for value, cached in (5, False), (5, True), (6, False):
            self.write("a  b/c d.glsl", f"#define VALUE {value}\n")
            self.build("put.comp", target="vulkan", **glslc)
            self.assertEqual((self.result("vulkan"), not self.log.exists()), (value, cached))

    def test_another_checkout_shares_results_but_has_its_own_headers_and_paths(self):
        def check_out(name):
            self.folder = shutil.copytree(self.folder, self.scratch / name)
            return self.folder / "tools/compiler/halyard_compile.py"

        for part in "tools/compiler", "device_libs":
            shutil.copytree(COMPILER.parents[1] / part, self.folder / part)
        self.write("second/value.h", "#warning mind this\n#define VALUE 1001\n")
        words = ["k.cc", "-Isecond", "-I.", "-oout.halyard", "--target=sm_80"]
        self.succeed(sys.executable, "-B", check_out("one"), *words)
        self.log.unlink()
        driver = check_out("two")
        messages = self.succeed(sys.executable, "-B", driver, *words)
        self.assertFalse(self.log.exists())
        self.assertIn(f"{self.scratch}/two/second/value.h:1:2: warning: mind this", messages)
        self.write("second/value.h", "#define VALUE 1002\n")
        self.succeed(sys.executable, "-B", driver, *words)
        self.assertIn(b"1002", *unpack((self.folder / "out.halyard").read_bytes()).values())

    def test_a_cache_that_is_damaged_off_or_cannot_be_written_only_costs_time(self):
        self.expect(1001, cached=False)
        for damage in lambda data: data[:-9], lambda data: data[:30] + b"?" + data[31:]:
            for entry in self.cache.glob("*/*"):
                entry.write_bytes(damage(entry.read_bytes()))
            self.expect(1001, cached=False)
        self.expect(1001, cached=True)
        self.expect(1001, cached=False, HALYARD_KERNEL_CACHE_MB="0")
        self.expect(1001, cached=False, HALYARD_KERNEL_CACHE=str(self.folder / "k.cc"))

    def test_processes_that_fill_it_at_once_each_get_their_own_code(self):
        def build(index):
            words = ["k.cc", f"-DVALUE={2000 + index % 2}", "--target=sm_80", f"-o{index}.out"]
            self.succeed(sys.executable, "-B", COMPILER / "halyard_compile.py", *words)
            return (self.folder / f"{index}.out").read_bytes()

        self.write("k.cc", kernel("VALUE"))
        with ThreadPoolExecutor(6) as pool:
            for index, bundle in enumerate(pool.map(build, range(6))):
                self.assertIn(b"%d" % (2000 + index % 2), *unpack(bundle).values())
        self.build("k.cc", "-DVALUE=2001")
        self.assertFalse(self.log.exists())
        self.assertEqual(list(self.cache.glob("*/.*")), [])


class LimitTest(FolderTest):
    def test_the_entries_that_were_used_longest_ago_go_and_other_files_stay(self):
        cache = Cache(self.cache, SHARDS * 3500)
        keys = [key for key in map(key_of, range(200)) if key[0] == "a"][:5]
        (self.cache / "a").mkdir(parents=True)
        others = [self.cache / "a" / name for name in ("notes.txt", "a" * 64, "film.partial")]
        for other in others:
            other.write_bytes(bytes(9000))
        for age, key in enumerate(keys[:3]):
            cache.store(key, {"code": os.urandom(1000)})
            os.utime(self.cache / "a" / (key + SUFFIX), (age, age))
        cache.load(keys[0])
        for key in keys[3:]:
            cache.store(key, {"code": os.urandom(1000)})
        self.assertEqual([cache.load(key) is not None for key in keys], [1, 0, 0, 1, 1])
        self.assertTrue(all(other.exists() for other in others))
