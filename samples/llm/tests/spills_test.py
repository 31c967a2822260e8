"""The GPU kernels stay in registers, and their matrix product has the matrix instructions.

KERNEL_FOLDER has each target's code. PTXAS and CLANG name the tools that read it, if there are any.
On RADV, KERNEL_STATS names halyard-kernel-stats and BUNDLE the sample's bundle.
"""

import json
import os
import re
import subprocess
import unittest
from pathlib import Path

KERNEL_COUNT = 22
OLDEST_FOR_PTXAS = 75
AMD_WITH_MATRIX_CORES = r"gfx(908|90a|9[45]|9-4|11|12)"


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)


class NativeTest(unittest.TestCase):
    def files(self, pattern: str, tool: str) -> list[Path]:
        files = sorted(Path(os.environ["KERNEL_FOLDER"]).glob(pattern))
        if not files or not Path(os.environ[tool]).is_file():
            self.skipTest(f"there is no {pattern} or no {tool}")
        return files

    def test_nvidia(self) -> None:
        for file in self.files("sm_*.ptx", "PTXAS"):
            with self.subTest(file.name):
                number = int(re.findall(r"\d+", file.name)[0])
                target = file.stem if number >= OLDEST_FOR_PTXAS else f"sm_{OLDEST_FOR_PTXAS}"
                report = output_of(
                    os.environ["PTXAS"], "-v", f"-arch={target}", file, "-o", os.devnull
                )
                frames = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill", report)
                self.assertEqual(frames, [("0", "0")] * KERNEL_COUNT, report)
                self.assertEqual("mma.sync" in file.read_text(), number >= 75)

    def test_amd(self) -> None:
        for file in self.files("gfx*.co", "CLANG"):
            with self.subTest(file.name):
                tool = output_of(os.environ["CLANG"], "-print-prog-name=llvm-objdump").strip()
                # In the metadata's MessagePack, the byte after a key is its value if that is small.
                for key in b"private_segment_fixed_size", b"sgpr_spill_count", b"vgpr_spill_count":
                    values = re.findall(rb"(?s)\." + key + b"(.)", file.read_bytes())
                    self.assertEqual(values, [b"\0"] * KERNEL_COUNT, key)
                code = output_of(tool, "--disassemble-symbols=multiply_chunk_bf16", file)
                self.assertEqual(
                    bool(re.search("v_mfma|v_wmma", code)),
                    bool(re.match(AMD_WITH_MATRIX_CORES, file.name)),
                )


class RadvTest(unittest.TestCase):
    def test_radv(self) -> None:
        output = output_of(os.environ["KERNEL_STATS"], os.environ["BUNDLE"], "--json")
        # The validation layer's lines are passed on to whoever judges them.
        before, figures_text, after = re.split(r"(?ms)^(\{$.*^\})$", output)
        print(before, after)
        kernels = json.loads(figures_text)
        self.assertEqual(len(kernels), KERNEL_COUNT)
        for name, figures in kernels.items():
            for key in "Scratch size", "Spilled SGPRs", "Spilled VGPRs":
                self.assertEqual(figures[key], 0, f"{key} of {name}")


if __name__ == "__main__":
    unittest.main()
