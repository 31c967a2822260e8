"""What the tests of the compile driver share. CMake names the tools in the environment."""

import json
import os
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

COMPILER = Path(__file__).resolve().parents[1]
TOOL = os.environ["HALYARD_TOOL"]
CLANG = os.environ["HALYARD_KERNEL_CLANG"]
TRANSLATOR = os.environ.get("HALYARD_BUILT_TRANSLATOR", "")

needs_translator = unittest.skipUnless(TRANSLATOR, "halyard-spirv is not built")


def kernel(value: str = "7", name: str = "put", before: str = "") -> str:
    """A C++ kernel that stores one word. Its body is on line 4, below one line of `before`."""
    head = f"#include <halyard/kernel.h>\n{before}\nHALYARD_KERNEL({name}, uint32_t* out) {{\n"
    return f"{head}  *out = {value};\n}}\n"


def shader(value: str, before: str = "") -> str:
    """The same kernel in GLSL, with its body on line 5."""
    head = f"#version 460\n#include <halyard/kernel.glsl>\n{before}\n"
    return (
        f"{head}HALYARD_ARGUMENTS {{ UintPtr to; }};\nvoid main() {{ args.to.at[0] = {value}; }}\n"
    )


# No target but Vulkan refuses this. The call is on line 2.
RECURSIVE = kernel(
    "Tree(*out)",
    before="uint32_t Tree(uint32_t n) { return n < 2 ? 1 : Tree(n - 1) ^ Tree(n / 2) * 3; }",
)


class FolderTest(unittest.TestCase):
    """Each test has an empty folder with an awkward name, and an empty cache."""

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="halyard-")
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name).resolve()
        self.folder = self.scratch / "my kernéls"
        self.folder.mkdir()
        self.cache = self.scratch / "cache"
        self.environment = os.environ | {"HALYARD_KERNEL_CACHE": str(self.cache)}
        self.environment.pop("HALYARD_KERNEL_CACHE_MB", None)

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def script(self, name: str, text: str) -> str:
        path = self.scratch / name
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return str(path)

    def attempt(self, *command: object, **variables: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=self.environment | variables,
            capture_output=True,
            errors="replace",
            timeout=300,
            check=False,
        )

    def succeed(self, *command: object, **variables: str) -> str:
        """Gives all that a command prints, which must succeed."""
        result = self.attempt(*command, **variables)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout + result.stderr

    def compile(self, *words: object, **variables: str) -> str:
        return self.succeed(TOOL, "compile", "-o", "out.halyard", *words, **variables)

    def kernels(self, bundle: object = "out.halyard") -> dict[str, list[str]]:
        """Gives the names of each variant's kernels."""
        variants: Any = json.loads(self.succeed(TOOL, "inspect", bundle, "--json"))["variants"]
        return {x["target"]: sorted(each["name"] for each in x["kernels"]) for x in variants}

    def result(self, device: str = "cpu", name: str = "put", bundle: object = "out.halyard") -> int:
        """Gives the word that a kernel stores."""
        words = ["--device", device, "--kernel", name, "--workgroups", "1"]
        self.succeed(TOOL, "run", bundle, *words, "--", "out:word.npy:1xu32")
        return int(*struct.unpack("<I", (self.folder / "word.npy").read_bytes()[-4:]))
