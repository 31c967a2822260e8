"""The steps from sources to each target's code, and from there to a bundle."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from . import bundle, forms, glsl, overlap, ptx, targets
from .cache import Cache
from .errors import CompileError, RefusalError, UsageError
from .runner import OUTPUT, Job, Runner
from .targets import DEVICE_LIBS, Kind, Target
from .toolchain import Tool, Toolchain, describe_omissions

Entries = dict[str, bytes]  # Images, by their identifiers in a bundle.


class Sources(NamedTuple):
    cpp: Sequence[Path] = ()
    glsl: Sequence[Path] = ()
    definitions: Sequence[str] = ()  # NAME or NAME=VALUE.
    include_folders: Sequence[Path] = ()
    link_options: Sequence[str] = ()  # For AMD, whose code the linker generates.
    glsl_options: Sequence[str] = ()


class Compiled(NamedTuple):
    bundle: bytes
    warnings: list[str]  # The compilers', and what was left out.
    dependencies: set[str]  # Every file that was read.


class VulkanError(CompileError):
    """Clang or the translator refuses C++ sources for Vulkan, which other targets may take."""


def kernel_name(source: Path) -> str:
    """The name of the one kernel in a GLSL file."""
    name = source.name.split(".")[0]
    if not name or not name.isprintable():
        raise UsageError(f"no kernel can be named as the file {source}")
    return name


class Build:
    """Builds one set of sources for some targets. `lack` must have found their tools."""

    def __init__(
        self, sources: Sources, toolchain: Toolchain, cache: Cache, keep_paths: bool = False
    ) -> None:
        """Unless `keep_paths` is set, the code does not say which folder holds the inputs."""
        self._sources = sources
        self._toolchain = toolchain
        self._cpp = [source.absolute() for source in sources.cpp]
        self._glsl = {kernel_name(source): source.absolute() for source in sources.glsl}
        if len(self._glsl) < len(sources.glsl):
            names = [kernel_name(source) for source in sources.glsl]
            raise UsageError(f"two GLSL files are named {max(names, key=names.count)}")
        # A generator expression of CMake's may come to nothing.
        self._definitions = [f"-D{text}" for text in sources.definitions if text]
        self._glsl_options = [option for option in sources.glsl_options if option]
        self._folders = [DEVICE_LIBS / "include", *map(Path.absolute, sources.include_folders)]
        parents = (source.parent for source in (*self._cpp, *self._glsl.values()))
        inputs = [Path("/")] if keep_paths else [DEVICE_LIBS, *self._folders, *parents]
        self.runner = Runner(cache, inputs)

    def run(self, cpp_targets: Sequence[Target], with_glsl: bool, jobs: int) -> Entries:
        """Runs at most `jobs` tools at a time, and raises the error of the first target to fail."""
        pool = ThreadPoolExecutor(jobs)
        try:
            # The pool takes work in order, so no link can keep a compiler from its thread.
            links = [self._start(target, pool) for target in cpp_targets]
            results = [pool.submit(self._build_glsl, name) for name in self._glsl if with_glsl]
            results += [pool.submit(link) for link in links]
            return {name: image for result in results for name, image in result.result().items()}
        finally:
            pool.shutdown(cancel_futures=True)

    def compile(self, target: Target, source: Path, *form: str) -> bytes:
        """Compiles one C++ source to an object, or to what the flags in `form` ask for."""
        folders, language = self._folders, targets.HOST_SOURCE_FLAGS
        if target.kind is not Kind.HOST:
            folders, language = [*folders, targets.FREESTANDING], targets.GPU_SOURCE_FLAGS
        flags = [*language, *target.flags, *self._definitions]
        job = Job(self._compiler(target), [*flags, *form, "-c"], source, folders)
        if target.kind in (Kind.PTX, Kind.AMD):
            edit, first = forms.prepare_for_gpu, targets.GPU_IR_FLAGS
        elif target.kind is Kind.HOST and job.tool == self._toolchain.host_clang:
            edit, first = forms.allow_reordered_sums, targets.HOST_IR_FLAGS
        else:
            return self.runner.compile(job)
        final = [*job.flags, "-Qunused-arguments"]
        return self.runner.compile(
            job._replace(flags=[*flags, *first], edit=edit, final_flags=final)
        )

    def _start(self, target: Target, pool: ThreadPoolExecutor) -> Callable[[], Entries]:
        """Starts compiling the sources, and gives the function that waits for them and links."""

        def compile_all(*flags: str) -> list[Future[bytes]]:
            return [pool.submit(self.compile, target, file, *flags) for file in self._cpp]

        if target.kind is Kind.VULKAN:
            levels = {
                level: compile_all("-emit-llvm", f"-DHALYARD_VULKAN={level}")
                for level in targets.VULKAN_LEVELS
            }
            return lambda: self._translate(target, levels)
        # PTX files cannot be joined. In AMD's machine code, a call of a function that the linker
        # may replace would need a stack of unknown size. So a GPU's sources meet as bitcode.
        parts = compile_all(*{Kind.PTX: ["-emit-llvm"], Kind.AMD: ["-flto"]}.get(target.kind, []))
        return lambda: {target.entry: self._link(target, parts)}

    def _compiler(self, target: Target) -> Tool:
        compiler = self._toolchain.compiler(target.kind)
        assert compiler is not None
        return compiler

    def _link(self, target: Target, parts: list[Future[bytes]]) -> bytes:
        inputs = {f"{index}.o": part.result() for index, part in enumerate(parts)}
        words = [*target.flags, *target.link_flags, "-o", OUTPUT]
        if target.kind is Kind.PTX:
            for name in inputs:
                words += ["-Xclang", "-mlink-bitcode-file", "-Xclang", name]
            words += ["-S", "-x", "c++", os.devnull]
        elif target.kind is Kind.AMD:
            words += [*inputs, "-flto", *self._sources.link_options]
        else:
            words += [*inputs, "-shared", "-Wl,--no-undefined"]
        image = self.runner.link(self._compiler(target), words, inputs)[OUTPUT]
        return overlap.record(ptx.correct(image)) if target.kind is Kind.PTX else image

    def _translate(self, target: Target, levels: dict[int, list[Future[bytes]]]) -> Entries:
        assert self._toolchain.translator is not None
        words = ["-o", "."]
        for kernel in sorted(self._glsl):
            words += ["--except", kernel]
        inputs: Entries = {}
        try:
            for level, parts in levels.items():
                files = {f"{level}_{index}.bc": part.result() for index, part in enumerate(parts)}
                words += [f"--level{level}", *files]
                inputs |= files
            modules = self.runner.link(self._toolchain.translator, words, inputs)
        except RefusalError as error:
            raise VulkanError(str(error)) from None
        return {target.entry + name.removesuffix(".spv"): code for name, code in modules.items()}

    def _build_glsl(self, kernel: str) -> Entries:
        if self._toolchain.glslc is None:
            reason = self._toolchain.lack_of_glslc()
            raise CompileError(f"{self._glsl[kernel]} cannot be compiled, since {reason}.")
        flags = [*targets.GLSL_FLAGS, *self._definitions, *self._glsl_options]
        job = Job(self._toolchain.glslc, flags, self._glsl[kernel], self._folders, is_glsl=True)
        module = self.runner.compile(job)
        module = glsl.correct_alignments(glsl.rename_entry_point(module, kernel))
        return {targets.SPIRV.entry + kernel: module}


def has_kernels(entries: Entries) -> bool:
    # A host object has a descriptor's symbol, PTX an entry, and AMD's code a descriptor's suffix.
    signs = (b"halyard_kernel_", b".entry ", b".kd\0")
    return any(
        name.startswith(targets.SPIRV.entry) or any(sign in image for sign in signs)
        for name, image in entries.items()
    )


def describe_undefined(entries: Entries) -> str | None:
    """Names a symbol that PTX uses and nothing defines. No linker sees PTX until it is loaded."""
    declaration = rb"(?m)^\.extern \.(?:func\s+(?:\(.*?\))?|(?:global|const) .* )\s*([\w$]+)"
    for name, image in entries.items():
        for symbol in re.findall(declaration, image) if "nvptx" in name else []:
            if symbol.decode() not in targets.CUDA_SYSTEM_CALLS:
                return f"undefined symbol for {name.rpartition('-')[2]}: {symbol.decode()}"
    return None


def find_lacks(
    toolchain: Toolchain, kinds: Iterable[Kind], try_translator: bool = True
) -> dict[Kind, str]:
    """Gives the reason for each of the kinds of code that C++ cannot be compiled to."""
    lacks = {}
    for kind in kinds:
        reason = toolchain.lack(kind)
        if not reason and kind is Kind.VULKAN and try_translator:
            reason = toolchain.lack_of_translator()
        if reason:
            lacks[kind] = reason
    return lacks


def compile_bundle(
    sources: Sources, target_names: Iterable[str] = (), jobs: int | None = None
) -> Compiled:
    """Compiles a bundle with the tools and the cache that the environment names.

    Without `target_names` it has the default targets, less those that no tool was found for.
    Raises CompileError.
    """
    cache = Cache.from_environment()
    toolchain = Toolchain.from_environment(cache)
    asked: dict[Kind, list[str]] = {}
    for name in targets.split_names(target_names):
        for each in [kind.value for kind in Kind] if name == "all" else [name]:
            asked.setdefault(targets.kind_of(each), []).append(each)
    names = asked or {kind: [kind.value] for kind in Kind}

    # Vulkan comes last, so that an error which every target has is not blamed on it.
    chosen = [
        target
        for kind in Kind
        if kind in names
        for target in targets.expand(
            kind, names[kind], toolchain.architecture if kind is Kind.HOST else ""
        )
    ]
    lacks = find_lacks(toolchain, [kind for kind in Kind if kind in names and sources.cpp])
    omissions = describe_omissions(lacks)
    if lacks and asked:
        raise CompileError("\n".join(omissions))

    build = Build(sources, toolchain, cache)
    cpp_targets = [target for target in chosen if sources.cpp and target.kind not in lacks]
    entries = build.run(cpp_targets, Kind.VULKAN in names, jobs or len(os.sched_getaffinity(0)))
    if not has_kernels(entries):
        reasons = [] if entries else omissions
        raise CompileError("\n".join(reasons) or "the sources have no kernels for these targets")
    if undefined := describe_undefined(entries):
        raise CompileError(undefined)
    warnings = [*omissions, *build.runner.warnings]
    return Compiled(bundle.compress(bundle.pack(entries)), warnings, build.runner.dependencies)
