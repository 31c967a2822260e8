"""`halyard compile`. docs/commands.md is its manual."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn

from .build import Sources, VulkanError, compile_bundle
from .cache import write_atomically
from .errors import CompileError, UsageError
from .targets import split_names

EPILOG = """\
A target is one of these; without any, the bundle has all that the installed tools can make:
  cpu            x86_64, x86_64-avx2 and x86_64-avx512, or aarch64 and aarch64-dotprod
  cuda           sm_50, sm_61, sm_75 and sm_80; others are named as sm_90a or sm_120+ptx88
  amdgpu, hip    the common AMD GPUs; one is named as gfx942, and a family as gfx110X-all
  vulkan         SPIR-V
  all            all of these, and an error if a tool is missing

Examples:
  halyard compile saxpy.cc -o saxpy.halyard
  halyard compile matmul.cc tuned.comp -o kernels.halyard --target vulkan,gfx942 -D TILE=16"""

CPP_SUFFIXES = (".c++", ".cc", ".cpp", ".cxx", ".C")
GLSL_SUFFIXES = (".comp", ".glsl")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def say(message: str) -> None:
    """Prints a message that may quote bytes of any encoding, whatever the locale."""
    sys.stderr.buffer.write(os.fsencode(message) + b"\n")
    sys.stderr.buffer.flush()


def report(message: str) -> None:
    """Prints a compiler's diagnostics as they are, and any other message under our name."""
    is_diagnostic = re.search(r"\b(error|warning):", message)
    say(message if is_diagnostic else re.sub(r"(?m)^", "halyard: ", message))


def first_error(error: CompileError) -> str:
    """Gives the first of a compiler's errors as a note, for a build that goes on in another way."""
    line = next((line for line in str(error).splitlines() if "error:" in line), str(error))
    return re.sub("(fatal )?error:", "note:", line)


def exit_status(body: Callable[[], None], vulkan_advice: str, usage_advice: str = "") -> int:
    """Runs `body`, and gives 0 if it is done, 1 if it has failed, or 2 for wrong usage."""
    try:
        body()
    except UsageError as error:
        report(f"{error}{usage_advice}")
        return 2
    except CompileError as error:
        report(str(error))
        if isinstance(error, VulkanError):
            report(f"that was for Vulkan; {vulkan_advice}")
        return 1
    except OSError as error:
        report(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(
        prog="halyard compile",
        description="Compile kernels into one bundle for every driver",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="portable C++, or GLSL in a .comp file")
    add("-o", "--output", required=True, type=Path, metavar="OUT", help="the bundle to write")
    add("--target", action="append", default=[], metavar="T", help="may be repeated")
    add("-D", dest="macros", action="append", default=[], metavar="NAME[=VALUE]", help="a macro")
    add("-I", dest="folders", action="append", default=[], type=Path, metavar="DIR", help="headers")
    add("-j", "--jobs", type=int, metavar="N", help="tools at a time; by default, one a processor")
    return parser.parse_intermixed_args(arguments)


def check(options: argparse.Namespace) -> None:
    if options.jobs is not None and options.jobs < 1:
        raise UsageError("--jobs takes a count from 1 up")
    if options.target and not split_names(options.target):
        raise UsageError("--target names nothing")
    for macro in options.macros:
        if not re.match(r"[A-Za-z_]\w*($|[=(])", macro):
            raise UsageError(f"-D takes NAME or NAME=VALUE, not '{macro}'")
    for file in options.files:
        if file.suffix not in CPP_SUFFIXES + GLSL_SUFFIXES:
            raise UsageError(f"{file} is named neither as C++ (.cc, .cpp) nor as GLSL (.comp)")
    for file in options.files:
        file.open("rb").close()
        if sum(other.exists() and file.samefile(other) for other in options.files) > 1:
            raise UsageError(f"{file} is given twice")
    check_output(options.output, options.files)


def check_output(output: Path, inputs: Iterable[str | Path]) -> None:
    try:
        status = output.stat()
    except FileNotFoundError:
        return
    for file in map(Path, inputs):
        if os.path.samestat(status, file.stat()):
            raise UsageError(f"{file} is both a source and the output")


def write_output(path: Path, data: bytes) -> None:
    """Leaves an older file alone unless the new one is whole. A pipe is simply written to."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)
        else:
            write_atomically(path.resolve(), data)
    except OSError as error:
        raise CompileError(f"{path}: {error.strerror}") from None


def main(arguments: list[str]) -> int:
    def body() -> None:
        options = parse(arguments)
        check(options)
        sources = Sources(
            cpp=[file for file in options.files if file.suffix in CPP_SUFFIXES],
            glsl=[file for file in options.files if file.suffix in GLSL_SUFFIXES],
            definitions=options.macros,
            include_folders=options.folders,
        )
        compiled = compile_bundle(sources, options.target, options.jobs)
        for warning in compiled.warnings:
            report(warning)
        check_output(options.output, compiled.dependencies)
        write_output(options.output, compiled.bundle)

    return exit_status(body, "to leave it out, give --target cpu,cuda,amdgpu", " (see --help)")
