"""Finds the compilers, and says what to install for one that is missing."""

from __future__ import annotations

import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from .cache import Cache, key_of
from .errors import UsageError
from .targets import Kind, amd_target

# Before version 20, a pointer to workgroup memory does not convert to an ordinary one.
OLDEST_CLANG = 20
# That of halyard-spirv, which cannot read the bitcode of a later clang.
TRANSLATOR_LLVM = 22
CLANG_NAMES = ("clang-22", "clang-21", "clang-20", "clang", "clang-23", "clang-24")
LAUNCHERS = ("ccache", "distcc", "icecc", "sccache")

NEEDS_CLANG = (
    f"no clang {OLDEST_CLANG} or later was found. Install clang-{TRANSLATOR_LLVM} and "
    f"lld-{TRANSLATOR_LLVM}, or set HALYARD_KERNEL_CLANG"
)
NEEDS = {
    Kind.HOST: "no C++ compiler was found. Install g++, or set CXX",
    Kind.PTX: (
        f"no clang with the nvptx64 target was found. Install clang-{TRANSLATOR_LLVM}, or set "
        "HALYARD_KERNEL_CLANG"
    ),
    Kind.AMD: (
        "no clang with the amdgcn target and its own lld was found. Install "
        f"clang-{TRANSLATOR_LLVM} and lld-{TRANSLATOR_LLVM}, or set HALYARD_KERNEL_CLANG, or "
        "ROCM_PATH in the environment"
    ),
    Kind.VULKAN: (
        f"no clang {OLDEST_CLANG} to {TRANSLATOR_LLVM} with the nvptx64 target was found. Install "
        f"clang-{TRANSLATOR_LLVM}"
    ),
}
NEEDS_TRANSLATOR = (
    f"was not found. Build Halyard with llvm-{TRANSLATOR_LLVM}-dev installed, or set "
    "HALYARD_TRANSLATOR"
)
NEEDS_LLVM = f"halyard-spirv does not start. Install libllvm{TRANSLATOR_LLVM}"


class Tool(NamedTuple):
    command: tuple[str, ...]
    identity: str  # Changes when the program is replaced.


def output_of(command: Sequence[str]) -> str | None:
    """Gives what the command prints, or None if it fails. It runs in a folder of its own."""
    try:
        with tempfile.TemporaryDirectory(prefix="halyard-") as folder:
            result = subprocess.run(
                command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False
            )
    except OSError:
        return None
    return os.fsdecode(result.stdout) if result.returncode == 0 else None


def find_tool(name: str, *arguments: str) -> Tool | None:
    path = shutil.which(name)
    if path is None:
        return None
    command = (str(Path(path).absolute()), *arguments)
    program = Path(path).resolve()
    status = program.stat()
    with program.open("rb") as file:
        is_wrapper = program.name in LAUNCHERS or file.read(2) == b"#!"
    # A wrapper stays the same when the compiler behind it changes.
    version = output_of([*command, "--version"]) if is_wrapper else None
    # The name that clang is called by chooses its language and its configuration file.
    names = (Path(path).name, str(program), arguments)
    return Tool(command, key_of(names, status.st_size, status.st_mtime_ns, version))


class Toolchain:
    """Looks for each tool when it is first needed. A name that is given overrides the search."""

    def __init__(
        self, cache: Cache, clang: str = "", cxx: str = "", glslc: str = "", translator: str = ""
    ) -> None:
        self._cache = cache
        self._clang = clang
        self._cxx = cxx
        self._glslc = glslc
        self._translator = translator
        self._compilers: dict[Kind, Tool | None] = {}

    @staticmethod
    def from_environment(cache: Cache) -> Toolchain:
        names = ("HALYARD_KERNEL_CLANG", "CXX", "HALYARD_GLSLC", "HALYARD_TRANSLATOR")
        return Toolchain(cache, *(os.environ.get(name, "") for name in names))

    def compiler(self, kind: Kind) -> Tool | None:
        """Gives the compiler of C++ for that kind of code."""
        if kind not in self._compilers:
            tools = (tool for tool in self._candidates(kind) if tool and self._suits(tool, kind))
            self._compilers[kind] = next(tools, None)
        return self._compilers[kind]

    @functools.cached_property
    def host_clang(self) -> Tool | None:
        """The kernels' clang as a compiler of host objects, if it finds a C++ library."""
        clang = self.compiler(Kind.PTX) or self.compiler(Kind.AMD)
        tool = clang and find_tool(*clang.command, "--driver-mode=g++")
        probe = ("-shared", "-include", "cstddef", "-x", "c++", os.devnull)
        return tool if tool and self._ask(tool, *probe) is not None else None

    @functools.cached_property
    def glslc(self) -> Tool | None:
        return find_tool(self._glslc or "glslc")

    @functools.cached_property
    def translator(self) -> Tool | None:
        tool = find_tool(self._translator or "halyard-spirv")
        if tool is None:
            return None
        # Each checkout builds its own, so only the contents show that two are the same.
        return Tool(tool.command, hashlib.sha256(Path(tool.command[0]).read_bytes()).hexdigest())

    @functools.cached_property
    def architecture(self) -> str:
        """The processor that the host's compiler makes code for."""
        compiler = self.compiler(Kind.HOST)
        triple = compiler and self._ask(compiler, "-dumpmachine")
        return triple.split("-")[0] if triple else os.uname().machine

    def lack(self, kind: Kind) -> str | None:
        """Says why there is no `compiler(kind)`, and what to install, or gives None."""
        if self.compiler(kind):
            return None
        if kind is Kind.HOST and self._cxx.strip():
            return f"CXX is {self._cxx}, so {NEEDS[kind]} to another"
        clangs = filter(None, self._candidates(kind))
        if kind is Kind.HOST or any(self._version(clang) >= OLDEST_CLANG for clang in clangs):
            return NEEDS[kind]
        if self._clang:
            return f"HALYARD_KERNEL_CLANG is {self._clang}, so {NEEDS_CLANG} to another"
        return NEEDS_CLANG

    def lack_of_translator(self) -> str | None:
        if self.translator is None:
            name = "halyard-spirv" if self._translator in ("", os.devnull) else self._translator
            return f"{name} {NEEDS_TRANSLATOR}"
        # A package may have been unpacked where LLVM's library is not installed.
        starts = ("sh", "-c", '"$0" --help; [ $? -lt 126 ]', *self.translator.command)
        started = self._ask(Tool(starts, self.translator.identity)) is not None
        return None if started else NEEDS_LLVM

    def lack_of_glslc(self) -> str:
        return f"{self._glslc or 'glslc'} was not found. Install glslc, or set HALYARD_GLSLC"

    def flags_to_match_cxx(self, flags: Sequence[str]) -> list[str]:
        """Gives `host_clang` the mangling and the C++ library that `cxx` has with these flags."""
        cxx = find_tool(self._cxx)
        if cxx is None or self.host_clang is None:
            return []
        version = self._version(cxx)
        if "clang" not in (self._ask(cxx, "--version") or ""):
            # Clang 18 and g++ 14 began to mangle constraints and the types of template parameters.
            version = 17 if version < 14 else self._version(self.host_clang)
        matching = [f"-fclang-abi-compat={min(version, self._version(self.host_clang))}"]
        start_file = Path((self._ask(cxx, "-print-file-name=crtbegin.o") or "").strip())
        if start_file.is_absolute() and not any(
            flag.startswith(("--gcc-", "--sysroot")) for flag in flags
        ):
            matching.append(f"--gcc-install-dir={start_file.parent}")
        return matching

    def _candidates(self, kind: Kind) -> Iterable[Tool | None]:
        if kind is Kind.HOST:
            yield self.host_clang
            if self._cxx.strip():
                # As for CMake, CXX is a path, which may have spaces, or else a command line.
                try:
                    yield find_tool(self._cxx) or find_tool(*shlex.split(self._cxx))
                except ValueError as error:
                    raise UsageError(f"CXX is {self._cxx}: {error}") from None
            else:
                yield from map(find_tool, ("c++", "g++", "clang++"))
            return
        named = find_tool(self._clang) if self._clang else None
        yield named
        is_too_new = kind is Kind.VULKAN and named and self._version(named) > TRANSLATOR_LLVM
        if not self._clang or is_too_new:
            yield from map(find_tool, CLANG_NAMES)
        if kind is Kind.AMD:
            for rocm in filter(None, (os.environ.get("ROCM_PATH"), "/opt/rocm")):
                yield find_tool(f"{rocm}/llvm/bin/clang")

    def _suits(self, tool: Tool, kind: Kind) -> bool:
        if kind is Kind.HOST:
            return True
        version = self._version(tool)
        if version < OLDEST_CLANG or (kind is Kind.VULKAN and version > TRANSLATOR_LLVM):
            return False
        if kind is not Kind.AMD:
            return "nvptx64" in (self._ask(tool, "-print-targets") or "")
        # Without an lld of its own, clang takes one from the path, which may be too old for it.
        target = amd_target("gfx9-generic", 6)
        link = (*target.flags, *target.link_flags, "-nogpulib", "-flto")
        return self._ask(tool, *link, "-x", "c++", os.devnull) is not None

    def _version(self, clang: Tool) -> int:
        major = (self._ask(clang, "-dumpversion") or "").split(".")[0].strip()
        return int(major) if major.isdecimal() else 0

    def _ask(self, tool: Tool, *arguments: str) -> str | None:
        """Like `output_of`, but cached. A failure is not, since installing may put it right."""
        key = key_of("answer", tool.identity, arguments)
        if entry := self._cache.load(key):
            return os.fsdecode(entry["answer"])
        answer = output_of([*tool.command, *arguments])
        if answer is not None:
            self._cache.store(key, {"answer": os.fsencode(answer)})
        return answer


def describe_omissions(lacks: dict[Kind, str]) -> list[str]:
    """Gives one message for each reason that kinds of code are left out."""
    drivers: dict[str, list[str]] = {}
    for kind, reason in lacks.items():
        drivers.setdefault(reason, []).append("amdgpu, hip" if kind is Kind.AMD else kind.value)
    return [
        f"C++ kernels get no code for {', '.join(names)}, since {reason}."
        for reason, names in drivers.items()
    ]
