"""The GPU kernels of some bundles stay in registers.

BUNDLES lists them between colons, and each has its targets' code in a folder beside it. PTXAS names
ptxas, and on RADV, KERNEL_STATS names halyard-kernel-stats. TOLERATED matches the figures that may
be above zero, each as "<kernel>: <figure>". An AMD code object's kernel has its target before it.
"""

import json
import os
import re
import subprocess
import unittest
from collections.abc import Iterable
from pathlib import Path

OLDEST_FOR_PTXAS = 75
BUNDLES = [Path(name) for name in os.environ["BUNDLES"].split(":")]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)


class SpillsTest(unittest.TestCase):
    def files(self, pattern: str) -> list[Path]:
        folders = [bundle.with_name(f"{bundle.stem}_files") for bundle in BUNDLES]
        files = sorted(file for folder in folders for file in folder.glob(pattern))
        if not files:
            self.skipTest(f"there is no {pattern}")
        return files

    def expect_zeros(self, figures: Iterable[tuple[str, str, int]]) -> None:
        named = {f"{kernel}: {figure}": value for kernel, figure, value in figures}
        self.assertTrue(named, "no kernel was found")
        tolerated = re.compile(os.environ.get("TOLERATED", ""))
        spills = {key: n for key, n in named.items() if n != 0 and not tolerated.fullmatch(key)}
        self.assertFalse(spills)


class NativeTest(SpillsTest):
    def test_nvidia(self) -> None:
        ptxas = Path(os.environ["PTXAS"])
        if not ptxas.is_file():
            self.skipTest("there is no ptxas")
        for file in self.files("sm_*.ptx"):
            with self.subTest(str(file)):
                number = int(re.findall(r"\d+", file.name)[0])
                target = file.stem if number >= OLDEST_FOR_PTXAS else f"sm_{OLDEST_FOR_PTXAS}"
                report = output_of(ptxas, "-v", f"-arch={target}", file, "-o", os.devnull)
                frames = re.findall(r"properties for (\w+)\s+(\d+) bytes stack frame", report)
                self.assertGreaterEqual(len(frames), file.read_text().count(".entry "), report)
                self.expect_zeros((kernel, "stack frame", int(size)) for kernel, size in frames)

    def test_amd(self) -> None:
        for file in self.files("gfx*.co"):
            with self.subTest(str(file)):
                # The metadata is MessagePack with sorted keys. A small value is the next byte.
                code = file.read_bytes()
                kernels = re.findall(rb"(?s)\.symbol(?:\xd9.|.)(\w+)\.kd", code)
                self.expect_zeros(
                    (f"{file.stem} {kernel.decode()}", key, value[0])
                    for key in (
                        "private_segment_fixed_size",
                        "sgpr_spill_count",
                        "vgpr_spill_count",
                    )
                    for kernel, value in zip(
                        kernels, re.findall(rb"(?s)\." + key.encode() + b"(.)", code), strict=True
                    )
                )


class RadvTest(SpillsTest):
    def test_radv(self) -> None:
        for bundle in BUNDLES:
            with self.subTest(bundle.name):
                output = output_of(os.environ["KERNEL_STATS"], bundle, "--json")
                # The validation layer's lines are passed on to whoever judges them.
                before, kernels, after = re.split(r"(?ms)^(\{$.*^\})$", output)
                print(before, after)
                self.expect_zeros(
                    (kernel, key, figures[key])
                    for kernel, figures in json.loads(kernels).items()
                    for key in ("Scratch size", "Spilled SGPRs", "Spilled VGPRs")
                )


if __name__ == "__main__":
    unittest.main()
