"""Has clang compile a portable source for the host, in place of a CMake project's own compiler.

Only clang vectorizes the loops of a strided kernel. CMake starts this as a compiler launcher, so
the source keeps all the project's macros, include folders and options.
"""

from __future__ import annotations

import argparse
import os
import re
from pathlib import Path

from .build import Build, Sources
from .cache import Cache
from .command import first_error, report
from .errors import CompileError
from .runner import format_depfile
from .targets import Kind, Target
from .toolchain import Toolchain

# Code with these needs the runtime of the project's compiler, or has options that cannot be seen.
NEEDS_OWN_COMPILER = re.compile(
    r"-fsanitize=.*|-fprofile-.*|--coverage|-pg|-fopenmp(=.*)?|-fopenacc|@.*"
)
# The baseline's build gives the warnings, and the project's linker may not read clang's bitcode.
DROPPED = re.compile(r"-W(?!p,).*|-pedantic.*|-O.*|-MD|-f(no-)?(lto|fat-lto|diagnostics-).*")


def launch(options: argparse.Namespace) -> None:
    """Does what `options.command` would do: a launcher, if any, the compiler and its arguments."""
    command = options.command
    if not (options.cxx in command and compile_with_clang(options, command)):
        os.execvp(command[0], command)


def compile_with_clang(options: argparse.Namespace, command: list[str]) -> bool:
    named = dict.fromkeys(("-c", "-o", "-MF", "-MT"), "")
    flags, folders = [], []
    words = iter(command[command.index(options.cxx) + 1 :])
    for word in words:
        if word in named:
            named[word] = next(words)
        elif word.startswith("-I"):
            folders.append(Path(word[2:] or next(words)))
        elif not DROPPED.fullmatch(word):
            flags.append(word)
    source, output = Path(os.path.abspath(named["-c"])), Path(named["-o"])  # noqa: PTH100
    cache = Cache.from_environment()
    toolchain = Toolchain(cache, options.clang, options.cxx)
    if source not in options.cpp or any(map(NEEDS_OWN_COMPILER.fullmatch, flags)):
        return False
    if toolchain.host_clang is None:
        return False
    flags = [*toolchain.flags_to_match_cxx(flags), *flags]

    # A debugger must be given the real paths, so such an object is not shared between checkouts.
    has_debug_info = any(re.fullmatch("-g(?!0).*", flag) for flag in flags)
    sources = Sources(cpp=[source], include_folders=folders)
    build = Build(sources, toolchain, cache, keep_paths=has_debug_info)
    try:
        code = build.compile(Target(Kind.HOST, "", "", (*flags, "-O3", "-w")), source)
    except CompileError as error:
        report(
            f"halyard: warning: {options.cxx} builds {output.name} instead of clang, and may not "
            f"vectorize it.\n{first_error(error)}"
        )
        return False
    output.write_bytes(code)
    if named["-MF"]:
        files = [*build.runner.dependencies, *map(str, Path(__file__).parent.glob("*.py"))]
        Path(named["-MF"]).write_bytes(format_depfile(named["-MT"] or named["-o"], files))
    return True
