"""Runs a compiler or a linker, unless the cache has its result.

A source is always preprocessed, since only the compiler knows which headers it would find now. The
key has that text, and the contents of the files, on which warnings and line tables depend too.
Paths in the cache are relative to the folder that holds all the inputs, so checkouts share results.
"""

from __future__ import annotations

import codecs
import hashlib
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from .cache import Cache, Entry, key_of
from .errors import CompileError, RefusalError
from .targets import FREESTANDING
from .toolchain import Tool

# Stands for the folder of the inputs in all that the cache holds, line tables included.
ROOT = "/halyard-inputs/"
MESSAGES = ".messages"  # The name, in an entry, of the warnings that the tool printed.
OUTPUT = "output"
# Clang's driver may end with status 1 when the compiler that it started has died.
CRASH = re.compile("error: .*command failed (due to signal|with exit code)|PLEASE submit a bug")
# The variables that change what a compiler makes of one command line.
ENVIRONMENT = (
    *("CCC_OVERRIDE_OPTIONS", "COMPILER_PATH", "GCC_EXEC_PREFIX"),
    *("LD_RUN_PATH", "LIBRARY_PATH"),
)


class Job(NamedTuple):
    """How to compile one source. All paths are absolute."""

    tool: Tool
    flags: Sequence[str]
    source: Path
    folders: Sequence[Path]  # Of its headers.
    is_glsl: bool = False
    # If set, `flags` make textual LLVM IR, which this changes and `final_flags` then compile.
    edit: Callable[[str], str] | None = None
    final_flags: Sequence[str] = ()


def read_depfile(path: Path) -> tuple[list[str], bool]:
    """Gives the files that a depfile names, and whether all of its text was understood."""
    if not path.is_file():
        return [], False
    text = os.fsdecode(path.read_bytes()).replace("\\\n", "").partition(":")[2]
    files = []
    name = ""
    for word in re.split(r"(?<!\\) ", text.rstrip("\n")):
        # glslc does not escape spaces, so a name goes on until it is that of a file.
        word = re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)
        name = f"{name} {word}" if name else word
        if name and Path(name).is_file():
            files.append(name)
            name = ""
    return files, not name


def format_depfile(output: str, files: Iterable[str]) -> bytes:
    names = [output, *sorted(str(Path(name).absolute()) for name in files)]
    target, *rest = (re.sub("([ #])", r"\\\1", name).replace("$", "$$") for name in names)
    return os.fsencode(" \\\n  ".join([f"{target}:", *rest]) + "\n")


def digest_of(path: str) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123, since a Path costs as much.
            return hashlib.sha256(file.read()).digest()
    except OSError:
        return None


class Runner:
    """Serves the threads of one build, during which the inputs are taken not to change."""

    def __init__(self, cache: Cache, inputs: Iterable[Path]) -> None:
        """`inputs` are the absolute paths of the folders of the sources and the headers."""
        self.dependencies: set[str] = set()  # Every file that was read.
        self.has_all_dependencies = True  # A compiler that misses a header lists none.
        self.warnings: dict[str, None] = {}  # In order, and each once.
        self._cache = cache
        self._environment = [os.environ.get(name) for name in ENVIRONMENT]
        root = os.path.commonpath(list(inputs))
        # The options that map paths cannot express one with an equals sign.
        self._root = ROOT if root == "/" or "=" in root else f"{root}/"

    def compile(self, job: Job) -> bytes:
        start_ns = time.time_ns()
        flags = [flag for flag in job.flags if flag not in ("-c", "-S")]
        flags += ["-E"] if job.is_glsl else ["-E", "-P"]
        preprocessed, files, is_complete = self._run_compiler(job._replace(flags=flags, edit=None))
        text = preprocessed[OUTPUT].replace(os.fsencode(self._root), ROOT.encode())
        contents = [(self._portable(file), digest_of(file)) for file in files]
        edit = job.edit and (job.edit.__name__, digest_of(job.edit.__code__.co_filename))
        recipe = (job.tool.identity, job.flags, edit, job.final_flags, self._environment)
        key = key_of(recipe, hashlib.sha256(text).digest(), contents)
        cache = self._cache_for([*job.tool.command, *job.flags])
        entry = cache.load(key)
        if entry is None:
            entry, read, _ = self._run_compiler(job)
            # A file may have been added or changed since the key was made.
            if is_complete and read == files and not self._changed_since(start_ns, files):
                cache.store(key, entry)
        return self._accept(entry)[OUTPUT]

    def link(self, tool: Tool, arguments: Sequence[str], inputs: Entry) -> Entry:
        """Runs the tool in a folder that has only `inputs`, and gives the files that it writes."""
        digests = [(name, hashlib.sha256(data).digest()) for name, data in inputs.items()]
        key = key_of(tool.identity, arguments, digests, self._environment)
        cache = self._cache_for([*tool.command, *arguments])
        entry = cache.load(key)
        if entry is None:
            with tempfile.TemporaryDirectory(prefix="halyard-") as scratch:
                for name, data in inputs.items():
                    Path(scratch, name).write_bytes(data)
                entry = {MESSAGES: self._run([*tool.command, *arguments], scratch)}
                written = (file for file in Path(scratch).iterdir() if file.name not in inputs)
                entry |= {file.name: file.read_bytes() for file in sorted(written)}
            cache.store(key, entry)
        return self._accept(entry)

    def _cache_for(self, words: Sequence[str]) -> Cache:
        """An option such as -march=native means something else on each machine."""
        text = " ".join([*words, *filter(None, self._environment)])
        return Cache(None) if re.search(r"-m[\w-]+=native", text) else self._cache

    def _run_compiler(self, job: Job) -> tuple[Entry, list[str], bool]:
        """Gives the result, the files that were read, and whether those are surely all."""
        with tempfile.TemporaryDirectory(prefix="halyard-") as scratch:
            output, depfile = Path(scratch, OUTPUT), Path(scratch, "depfile")
            source, folders = job.source, job.folders
            command = [*job.tool.command, *job.flags, "-MD", "-MF", str(depfile), "-MT", OUTPUT]
            if not job.is_glsl:
                # With these, __FILE__ and the line tables are the same in every checkout.
                command += [f"-fmacro-prefix-map={self._root}="]
                command += [f"-fdebug-prefix-map={self._root}={ROOT}"]
            elif (text := source.read_bytes()).startswith(codecs.BOM_UTF8):
                # glslc takes a byte order mark for a part of the program.
                source, folders = Path(scratch, "source"), [source.parent, *folders]
                source.write_bytes(text.removeprefix(codecs.BOM_UTF8))
            for folder in folders:
                command += ["-isystem" if folder == FREESTANDING else "-I", str(folder)]
            try:
                command += ["-o", str(output), str(source)]
                messages = self._run(command, None, source, job.source)
            finally:
                files, is_complete = read_depfile(depfile)
                files = [str(job.source), *(file for file in files if file != str(source))]
                self.dependencies.update(files)
                if not is_complete:
                    self.has_all_dependencies = False

            if job.edit:
                module = job.edit(output.read_text(encoding="latin-1"))
                Path(scratch, "module.ll").write_text(module, encoding="latin-1")
                command = [*job.tool.command, *job.final_flags, "-x", "ir", "module.ll"]
                more = self._run([*command, "-o", OUTPUT], scratch)
                messages = b"\n".join(filter(None, (messages, more)))
            return {MESSAGES: messages, OUTPUT: output.read_bytes()}, files, is_complete

    def _run(
        self, command: list[str], folder: str | None, copy: object = "", original: object = ""
    ) -> bytes:
        """Gives the command's warnings or raises its errors, with `original` in place of `copy`."""
        try:
            result = subprocess.run(
                command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False
            )
        except OSError as error:
            raise CompileError(f"{command[0]}: {error.strerror}") from None
        messages = os.fsdecode(result.stderr).replace(str(copy), str(original)).rstrip()
        if result.returncode == 0:
            return os.fsencode(messages.replace(self._root, ROOT))
        if result.returncode == 1 and messages and not CRASH.search(messages):
            raise RefusalError(self._local(messages))
        messages += f"\n{command[0]} ended with status {result.returncode}"
        raise CompileError(self._local(messages).lstrip())

    def _accept(self, entry: Entry) -> Entry:
        if entry[MESSAGES]:
            self.warnings[self._local(os.fsdecode(entry[MESSAGES]))] = None
        return {name: data for name, data in entry.items() if name != MESSAGES}

    def _portable(self, path: str) -> str:
        return ROOT + path.removeprefix(self._root) if path.startswith(self._root) else path

    def _local(self, text: str) -> str:
        return text.replace(ROOT, self._root)

    @staticmethod
    def _changed_since(start_ns: int, files: list[str]) -> bool:
        paths = (path for path in map(Path, files) if path.exists())
        return any(path.stat().st_ctime_ns >= start_ns for path in paths)
