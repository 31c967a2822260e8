"""Packs the kit from the build folder, and runs it as a user would, from an awkward path."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

SIMULATOR = os.environ.get("HALYARD_SIM")
AMD_SIMULATOR = os.environ.get("HALYARD_SIM_AMD")
GLIBC = re.compile(r"ld-linux.*|lib(c|m|dl|pthread|resolv|rt)\.so\.\d")
PASSED = "PASSED: no step failed"
QUICK = ["--device", "cpu", "--steps", "llm-tiny"]


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


class KitTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp()).resolve()
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        cls.archive = cls.folder / "the kit.tar.gz"
        output_of(Path(__file__).with_name("pack.sh"), os.environ["HALYARD_BUILD"], cls.archive)
        output_of("tar", "-xzf", cls.archive, "-C", cls.folder)

    def setUp(self):
        self.home = Path(tempfile.mkdtemp(prefix="someone ", dir=self.folder))
        self.kit = self.home / "a=b & c:d" / "kit"
        shutil.copytree(self.folder / "halyard-kit", self.kit, copy_function=os.link)
        self.temporary = self.home / "temporary files"
        self.temporary.mkdir()
        self.report = self.home / "halyard-report.txt"
        self.environment = {**os.environ, "HOME": str(self.home), "TMPDIR": str(self.temporary)}

    def start(self, *flags, launcher=(), **environment):
        return subprocess.Popen(
            [*launcher, self.kit / "run", *flags],
            cwd=self.home,
            env={**self.environment, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self, process, status):
        """Gives the report."""
        output = process.communicate(timeout=300)[0]
        report = self.report.read_text()
        self.assertEqual(process.returncode, status, output + report)
        self.assertEqual(list(self.temporary.iterdir()), [])
        return report

    def run_kit(self, status, *flags, **options):
        return self.finish(self.start(*flags, **options), status)

    def assert_summary(self, report, *lines):
        summary = re.sub(r" \(\d+ s\)", "", report.split("==== Summary\n")[1]).splitlines()
        self.assertEqual(summary[-len(lines) :], list(lines), report)

    def replace_program(self, name, script):
        """The script finds the real program at "$0.real"."""
        program = self.kit / "bin" / name
        program.rename(f"{program}.real")
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)

    def loaded_libraries(self, *flags, **environment):
        """The files that the sample's processes load, its CPU kernels' libraries included."""
        log = self.home / "loader"
        self.run_kit(0, *QUICK, *flags, LD_DEBUG="files", LD_DEBUG_OUTPUT=str(log), **environment)
        libraries = {}
        for path in self.home.glob("loader.*"):
            # A process's log goes on through each program that it becomes.
            text = ["", *path.read_text().split("transferring control:")][-2]
            if re.search("initialize program: .*/halyard-llm", text):
                text += path.read_text().split("transferring control:")[-1]
                for name in re.findall(r"calling init: (.*\.so.*)", text):
                    libraries[Path(name).name] = Path(name).is_relative_to(self.temporary)
            path.unlink()
        return libraries

    def test_the_archive_is_small_and_needs_only_glibc(self):
        self.assertLess(self.archive.stat().st_size, 55_000_000)
        kit = self.folder / "halyard-kit"
        self.assertRegex((kit / "about.txt").read_text(), r"glibc 2\.\d+ or later")
        self.assertEqual([*kit.glob("lib/libcublas*"), *kit.glob("lib/libcudart*")], [])
        files = {*kit.glob("bin/*"), *kit.glob("lib/*")} - {kit / "bin/halyard-cublas"}
        listing = output_of("ldd", *files, env={**os.environ, "LD_LIBRARY_PATH": f"{kit}/lib"})
        outside = {n for n, p in re.findall(r"(\S+) => (.*)", listing) if str(kit) not in p}
        self.assertIn("libc.so.6", outside)
        self.assertEqual([name for name in outside if not GLIBC.fullmatch(name)], [])

    def test_it_has_the_licences_of_what_it_bundles_and_of_what_is_linked_in(self):
        for name in "libzstd1", "libstdc++6", "libgtest-dev", "common-licenses/Apache-2.0":
            self.assertIn("Copyright", (self.kit / "licences" / name).read_text(), name)

    def test_the_sample_and_its_kernels_can_run_on_bundled_libraries_alone(self):
        from_kit = self.loaded_libraries("--bundled")
        self.assertTrue(from_kit["libhwy.so.1"])
        self.assertEqual([n for n in from_kit if not from_kit[n] and not GLIBC.fullmatch(n)], [])

    def test_what_a_vendors_driver_may_share_comes_from_the_system(self):
        from_kit = self.loaded_libraries()
        for name in ["libstdc++.so.6", "libgcc_s.so.1", "libz.so.1", "libzstd.so.1"]:
            self.assertFalse(from_kit[name], name)

    def test_a_system_library_that_is_too_old_gives_way_to_the_kits(self):
        old = self.home / "old"
        old.mkdir()
        # It has versioned symbols, but not those that are needed.
        shutil.copy(self.kit / "lib/libz.so.1", old / "libstdc++.so.6")
        self.assertTrue(self.loaded_libraries(LD_LIBRARY_PATH=str(old))["libstdc++.so.6"])

    def test_the_benchmark_loads_the_kits_libhalyard(self):
        self.replace_program("halyard-bench", 'ldd "$0.real"')
        report = self.run_kit(0, "--device", "cpu", "--steps", "bench")
        self.assertRegex(report, r"(libhalyard\.so\.\d+) => <tmp>/lib/\1 ")

    def test_programs_that_start_themselves_again_pass_on_the_cpu(self):
        self.replace_program("halyard-bench", 'exec "$0.real" "$@" --seconds 0 --rows open')
        steps = [
            "--steps",
            "cts,unload,bench",
            "--cts-filter",
            "UriTest.Letter*:ExitTest.*Released",
        ]
        report = self.run_kit(0, "--device", "cpu", *steps)
        self.assert_summary(report, "PASS  cpu cts", "PASS  cpu unload", "PASS  cpu bench", PASSED)
        self.assertRegex(report, r"\[       OK \] ExitTest\.")
        self.assertRegex(report, r"\nopen +[\d.]+ +[\d.]+ +ms")
        self.assertRegex(report, r"\ncommit: \w+")

    @unittest.skipUnless(SIMULATOR, "the stand-in is not built")
    def test_every_device_is_found_and_none_is_identified(self):
        launcher = [SIMULATOR, "cuda", "--gpus", "2", "--"]
        steps = ["--steps", "cts,llm-tiny", "--cts-filter", "GlobalTest.*"]
        report = self.run_kit(0, *steps, launcher=launcher)
        for device in ["cpu://0", "cuda://0", "cuda://1", "cuda://0,1"]:
            self.assertIn(f"\nPASS  {device} cts", report)
            self.assertIn(f"\nPASS  {device} llm-tiny", report)
        self.assertIn("cuda://1  Simulated", report.split("==== Summary")[1])
        self.assertNotIn("51b0000", report)

    @unittest.skipUnless(AMD_SIMULATOR, "the simulated AMD GPU is not built")
    def test_amd_cards_are_tested_through_both_drivers_alone_and_in_a_pair(self):
        launcher = [AMD_SIMULATOR, "amd", "--gpus", "2", "--"]
        steps = ["--steps", "cts,cublas", "--cts-filter", "UriTest.Letter*"]
        report = self.run_kit(0, *steps, launcher=launcher)
        for driver in ["amdgpu", "hip"]:
            passed = re.findall(rf"\nPASS  {driver}://(\S+) (\w+)", report)
            self.assertEqual(passed, [(cards, "cts") for cards in ["0", "1", "0,1"]])

    def test_the_cublas_sample_is_skipped_without_cublas_and_otherwise_counts(self):
        sample = self.kit / "bin/halyard-cublas"
        flags = ["--device", "cuda://0", "--steps", "cublas"]
        sample.unlink(missing_ok=True)
        self.assert_summary(self.run_kit(0, *flags), "SKIP  cuda://0 cublas", PASSED)

        # Any program will do that needs a library of that name.
        program = (self.kit / "bin/halyard").read_bytes()
        sample.write_bytes(program.replace(b"libstdc++.so.6", b"libcublas.so.0"))
        sample.chmod(0o755)
        report = self.run_kit(0, *flags)
        self.assert_summary(report, "SKIP  cuda://0 cublas", PASSED)
        self.assertIn("libcublas.so.0 => not found", report)

        sample.write_bytes(program)
        self.assertIn("\nFAIL  cuda://0 cublas", self.run_kit(1, *flags))

    def skip_without_ggml(self):
        if not (self.kit / "ggml").exists():
            self.skipTest("the build has no backend for Debian's ggml")

    def test_the_ggml_backend_runs_models_and_ops_on_bundled_libraries(self):
        self.skip_without_ggml()
        steps = ["--steps", "ggml-models,ggml-ops", "--ggml-ops", "CONT,RMS_NORM", "--bundled"]
        report = self.run_kit(0, "--device", "cpu", *steps)
        self.assert_summary(report, "PASS  cpu ggml-models", "PASS  cpu ggml-ops", PASSED)
        self.assertIn("\ntiny-qwen35-q4_0.gguf in batches of 1: 2 splits, median KL", report)
        self.assertRegex(report, r"\nRMS_NORM: [1-9]\d* passed, 0 failed\n")
        self.assertIn("Copyright", (self.kit / "licences/ggml-host/libggml0").read_text())

    def test_the_ggml_steps_fail_where_the_host_finds_no_device(self):
        self.skip_without_ggml()
        report = self.run_kit(1, "--device", "abacus", "--steps", "ggml-models,ggml-ops,ggml-bench")
        self.assert_summary(report, "FAILED: 3 of the steps")
        self.assertIn('unknown driver "abacus"', report)

    def test_the_ggml_steps_are_skipped_in_a_kit_without_the_backend(self):
        shutil.rmtree(self.kit / "ggml", ignore_errors=True)
        report = self.run_kit(0, "--device", "cpu", "--steps", "ggml-ops")
        self.assert_summary(report, "SKIP  cpu ggml-ops", PASSED)

    def test_the_report_holds_no_path_of_the_users(self):
        self.replace_program("halyard-bench", 'echo "$0 $HOME/file $LD_LIBRARY_PATH"')
        report = self.run_kit(0, "--device", "cpu", "--steps", "bench")
        self.assertIn("<kit>/bin/halyard-bench ~/file <tmp>/lib", report)
        self.assertNotIn("someone", report)

    def test_failures_crashes_and_hangs_are_reported_and_later_steps_run(self):
        self.replace_program("halyard-cts-unload", "echo last words; kill -s SEGV $$")
        self.replace_program("halyard-bench", "echo stuck here; sleep 600")
        steps = ["--steps", "unload,bench,llm-tiny", "--scale", "0.02"]
        # Only the hang is to meet so short a limit.
        for name in ["halyard", "vulkan_versions"]:
            if (self.kit / "bin" / name).exists():
                self.replace_program(name, "true")
        self.replace_program("llm_random_model", "exit 3")
        report = self.run_kit(1, "--device", "cpu", *steps)
        self.assert_summary(
            report,
            "FAIL  cpu unload: signal 11",
            "FAIL  cpu bench: timed out",
            "FAIL  cpu llm-tiny: exit status 3",
            "FAILED: 3 of the steps",
        )
        self.assertIn("last words", report)
        self.assertIn("stuck here", report)

    def test_a_crash_in_one_suite_spoils_no_other(self):
        self.replace_program(
            "halyard-cts", 'case $* in *=BufferTest.[A-Z]*) kill -s SEGV $$; esac; "$0.real" "$@"'
        )
        steps = ["--steps", "cts", "--cts-filter", "BufferTest.*:GlobalTest.*"]
        report = self.run_kit(1, "--device", "cpu", *steps)
        self.assert_summary(
            report, "FAIL  cpu cts: signal 11; not passed: BufferTest", "FAILED: 1 of the steps"
        )
        self.assertIn("[       OK ] GlobalTest.", report)

    def test_tokens_that_differ_from_the_cpus_fail(self):
        self.replace_program(
            "halyard-llm", 'case $2 in cpu) ;; *) set -- "$@" --raw=false; esac; "$0.real" "$@"'
        )
        report = self.run_kit(1, "--device", "cpu://0", "--device", "none", "--steps", "llm-tiny")
        self.assert_summary(
            report,
            "FAIL  cpu://0 llm-tiny: the tokens differ from the CPU's",
            "FAIL  none llm-tiny: exit status 1",
            "FAILED: 2 of the steps",
        )

    def test_steps_that_the_total_leaves_no_time_for_fail(self):
        self.replace_program("halyard-bench", "sleep 600")
        report = self.run_kit(1, "--device", "cpu", "--steps", "bench,unload", "--total", "2")
        self.assertRegex(report, r"\nFAIL  cpu unload \(\d+ s\): not run: --total was spent\n")

    def test_an_interrupted_run_stops_its_step_and_keeps_its_report(self):
        self.replace_program("halyard-bench", "echo $$ >pid; mv pid started; exec sleep 600")
        process = self.start("--device", "cpu", "--steps", "bench,unload")
        while not (self.home / "started").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        report = self.finish(process, 1)
        self.assert_summary(report, "FAIL  cpu bench: interrupted", "FAILED: 1 of the steps")
        self.assertFalse(Path("/proc", (self.home / "started").read_text().strip()).exists())

    def test_wrong_usage_is_one_line_and_keeps_an_earlier_report(self):
        self.report.write_text("earlier")
        wrong = ["--steps=cts,all", "--scale=0", "--scale=1;", "--total=-1", "--device", "--fast"]
        for flag in wrong:
            process = self.start(flag)
            output = process.communicate()[0]
            self.assertEqual(process.returncode, 2, output)
            self.assertRegex(output, rf"\Ahalyard-kit: .*{flag.split('=')[0]}.*\n\Z")
        self.assertEqual(self.report.read_text(), "earlier")


if __name__ == "__main__":
    unittest.main()
