"""Runs a compiler or a linker, unless the cache has its result.

A source's result is found in two steps. The tool, the flags and the source's text lead to the lists
of files that such runs have read. A list, with its files' present contents, leads to a result.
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
from .errors import CompileError
from .targets import FREESTANDING
from .toolchain import Tool

# Stands for the folder of the inputs in all that the cache holds, line tables included.
ROOT = "/halyard-inputs/"
MESSAGES = ".messages"  # The name, in an entry, of the warnings that the tool printed.
OUTPUT = "output"
MOST_LISTS = 8
# The variables that change what a compiler makes of one command line.
ENVIRONMENT = (
    *("CCC_OVERRIDE_OPTIONS", "COMPILER_PATH", "CPATH", "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX"),
    *("LD_RUN_PATH", "LIBRARY_PATH", "SOURCE_DATE_EPOCH"),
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
        self.warnings: dict[str, None] = {}  # In order, and each once.
        self._cache = cache
        self._digests: dict[str, bytes | None] = {}
        self._environment = [os.environ.get(name) for name in ENVIRONMENT]
        root = os.path.commonpath(list(inputs))
        # The options that map paths cannot express one with an equals sign.
        self._root = ROOT if root == "/" or "=" in root else f"{root}/"

    def compile(self, job: Job) -> bytes:
        paths = [
            self._portable(path) for path in (str(job.source), *(f"{x}/" for x in job.folders))
        ]
        edit = job.edit and (job.edit.__name__, self._digest(job.edit.__code__.co_filename))
        recipe = (job.tool.identity, job.flags, edit, job.final_flags, self._environment)
        key = key_of(recipe, paths, self._digest(str(job.source)))
        lists = self._cache.load(key) or {}
        for listing in lists.values():
            files = self._local(os.fsdecode(listing)).split("\0")
            digests = [self._digest(file) for file in files]
            if entry := self._cache.load(key_of(key, listing, digests)):
                self.dependencies.update(file for file in files if self._digest(file))
                return self._accept(entry)[OUTPUT]

        start_ns = time.time_ns()
        entry, files, is_complete = self._run_compiler(job)
        watched = [*files, *self._rivals(files, [job.source.parent, *job.folders])]
        digests = [digest_of(file) for file in watched]
        # The compiler may have read a file before it was changed.
        if is_complete and not self._changed_since(start_ns, watched):
            listing = os.fsencode("\0".join(map(self._portable, watched)))
            self._cache.store(key_of(key, listing, digests), entry)
            lists = {key_of(listing): listing} | lists
            self._cache.store(key, dict(list(lists.items())[:MOST_LISTS]))
        return self._accept(entry)[OUTPUT]

    def link(self, tool: Tool, arguments: Sequence[str], inputs: Entry) -> Entry:
        """Runs the tool in a folder that has only `inputs`, and gives the files that it writes."""
        digests = [(name, hashlib.sha256(data).digest()) for name, data in inputs.items()]
        key = key_of(tool.identity, arguments, digests, self._environment)
        entry = self._cache.load(key)
        if entry is None:
            with tempfile.TemporaryDirectory(prefix="halyard-") as scratch:
                for name, data in inputs.items():
                    Path(scratch, name).write_bytes(data)
                entry = {MESSAGES: self._run([*tool.command, *arguments], scratch)}
                written = (file for file in Path(scratch).iterdir() if file.name not in inputs)
                entry |= {file.name: file.read_bytes() for file in sorted(written)}
            self._cache.store(key, entry)
        return self._accept(entry)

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
        if result.returncode < 0 or not messages:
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

    def _digest(self, path: str) -> bytes | None:
        if path not in self._digests:
            self._digests[path] = digest_of(path)
        return self._digests[path]

    @staticmethod
    def _rivals(files: list[str], folders: Sequence[Path]) -> list[str]:
        """Lists the places where a new header would be taken for one of `files`, or be noticed."""
        prefixes = [f"{folder}/" for folder in folders]
        names = set()
        for file in files:
            if found := {file.removeprefix(prefix) for prefix in prefixes} - {file}:
                asked = re.findall(rb'__has_include\s*\(\s*["<](.+?)[">]', Path(file).read_bytes())
                names |= found | set(map(os.fsdecode, asked))
        return sorted({prefix + name for prefix in prefixes for name in names} - set(files))

    @staticmethod
    def _changed_since(start_ns: int, files: list[str]) -> bool:
        paths = (path for path in map(Path, files) if path.exists())
        return any(path.stat().st_ctime_ns >= start_ns for path in paths)
