"""The matrix product has the matrix instructions of each target that has any.

KERNEL_FOLDER has each target's code, and CLANG names the compiler whose disassembler reads AMD's.
"""

import os
import re
import subprocess
import unittest
from pathlib import Path

AMD_WITH_MATRIX_CORES = r"gfx(908|90a|9[45]|9-4|11|12)"


class InstructionsTest(unittest.TestCase):
    def files(self, pattern: str) -> list[Path]:
        files = sorted(Path(os.environ["KERNEL_FOLDER"]).glob(pattern))
        if not files:
            self.skipTest(f"there is no {pattern}")
        return files

    def test_nvidia(self) -> None:
        for file in self.files("sm_*.ptx"):
            with self.subTest(file.name):
                number = int(re.findall(r"\d+", file.name)[0])
                self.assertEqual("mma.sync" in file.read_text(), number >= 75)

    def test_amd(self) -> None:
        for file in self.files("gfx*.co"):
            with self.subTest(file.name):
                find = [os.environ["CLANG"], "-print-prog-name=llvm-objdump"]
                tool = subprocess.check_output(find, text=True).strip()
                code = subprocess.check_output(
                    [tool, "--disassemble-symbols=multiply_chunk_bf16", file], text=True
                )
                self.assertEqual(
                    bool(re.search("v_mfma|v_wmma", code)),
                    bool(re.match(AMD_WITH_MATRIX_CORES, file.name)),
                )


if __name__ == "__main__":
    unittest.main()
