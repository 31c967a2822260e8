"""Checks that NVIDIA's assembler accepts PTX files: ptxas_test.py PTXAS FILE..."""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

OLDEST_ARCHITECTURE = 75  # That ptxas 13 makes code for.


class PtxasTest(unittest.TestCase):
    def test_every_file_assembles_without_a_warning(self):
        ptxas, *files = sys.argv[1:]
        self.assertTrue(files)
        for file in files:
            with self.subTest(file), tempfile.TemporaryDirectory() as folder:
                number, suffix = re.search(
                    r"\.target sm_(\d+)(\w?)", Path(file).read_text()
                ).groups()
                target = f"sm_{max(int(number), OLDEST_ARCHITECTURE)}{suffix}"
                command = [ptxas, f"-arch={target}", "--warning-as-error", file]
                result = subprocess.run(
                    command, capture_output=True, cwd=folder, text=True, check=False
                )
                self.assertEqual(result.returncode, 0, result.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
