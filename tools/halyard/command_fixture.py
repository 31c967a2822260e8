"""Runs the `halyard` command as a user would. CMake names it and its inputs in the environment."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

TOOL = os.environ["HALYARD_TOOL"]
BUNDLE = os.environ["HALYARD_BUNDLE"]
DEVICE = os.environ["HALYARD_DEVICE"]
TESTDATA = Path(__file__).parent / "testdata"


class CommandTest(unittest.TestCase):
    """Each test starts in an empty folder."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)

    def succeed(self, *words: str, **options: Any) -> bytes:
        """Gives the standard output of a command that must succeed and say nothing else."""
        result = subprocess.run([TOOL, *words], capture_output=True, timeout=60, **options)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        return bytes(result.stdout)

    def refuse(self, cause: str, *words: str, status: int = 1, **options: Any) -> None:
        """Checks that a command fails with one line that matches `cause`, and changes no file."""
        before = snapshot()
        result = subprocess.run([TOOL, *words], capture_output=True, timeout=60, **options)
        self.assertRegex(result.stderr.decode(), rf"\Ahalyard: .*{cause}.*\n\Z")
        self.assertEqual((result.returncode, result.stdout), (status, b""))
        self.assertEqual(snapshot(), before)


def snapshot() -> dict[Path, bytes | None]:
    return {path: path.read_bytes() if path.is_file() else None for path in Path().rglob("*")}


def run(kernel: str, *words: str, file: str = BUNDLE, workgroups: str = "1") -> list[str]:
    """The words that run a kernel on the device under test."""
    return ["run", file, "--device", DEVICE, "--kernel", kernel, "--workgroups", workgroups, *words]
