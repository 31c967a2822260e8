"""What halyard_add_kernels() asks for: two questions as it configures, and the steps of a build.

Each step runs one tool at a time, since the build system runs the steps in parallel. CMake links
the host objects itself, with the flags from here, so that they can link its targets.
"""

from __future__ import annotations

import argparse
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from . import bundle, targets
from .build import Build, Sources, VulkanError, describe_undefined, find_lacks, has_kernels
from .cache import Cache
from .command import exit_status, first_error, report
from .errors import CompileError
from .launcher import launch
from .runner import format_depfile
from .targets import Kind, Target
from .toolchain import Toolchain, describe_omissions, output_of

SUFFIXES = {Kind.PTX: ".ptx", Kind.AMD: ".co", Kind.VULKAN: ".bundle"}


def set_variable(name: str, values: Iterable[object]) -> None:
    print(f"set({name} [==[{';'.join(map(str, values))}]==] PARENT_SCOPE)")


def file_name(target: Target) -> str:
    return target.name.replace(":", "_") + SUFFIXES[target.kind]


def describe_tools(options: argparse.Namespace) -> None:
    """Prints the clang for each kind of GPU code, and messages about the kinds that have none."""
    toolchain = Toolchain(Cache.from_environment(), options.clang, translator=options.translator)
    kinds = [Kind.PTX, Kind.AMD, *([Kind.VULKAN] if options.translator else [])]
    # A translator that the build has yet to make cannot be tried.
    lacks = find_lacks(toolchain, kinds, try_translator=not options.unbuilt)
    for kind in SUFFIXES:
        clang = toolchain.compiler(kind) if kind in kinds and kind not in lacks else None
        set_variable(f"{kind.value}_clang", clang.command if clang else [])
    set_variable("cpu_clang", toolchain.host_clang.command[:1] if toolchain.host_clang else [])
    set_variable("omissions", describe_omissions(lacks))


def describe_targets(options: argparse.Namespace) -> None:
    """Prints what the lists of targets come to. The host's baseline is always the first."""
    architecture = options.architecture
    # One list may serve the builds for several architectures.
    others = tuple(set(targets.INSTRUCTION_SETS) - {architecture})
    names = [name for name in targets.split_names([options.cpu]) if not name.startswith(others)]
    hosts = targets.expand(Kind.HOST, [architecture, *names], architecture)
    set_variable("cpu_targets", (target.name for target in hosts))
    for target in hosts:
        suffix = target.name.removeprefix(architecture).replace("-", "_")
        set_variable(f"{target.name}_suffix", [suffix])
        set_variable(f"{target.name}_flags", target.flags)
    for kind in Kind.PTX, Kind.AMD:
        found = targets.expand(kind, [getattr(options, kind.value)])
        set_variable(f"{kind.value}_targets", (target.name + target.version for target in found))
        set_variable(f"{kind.value}_files", map(file_name, found))


def build_target(options: argparse.Namespace) -> None:
    """Writes one target's code, and a depfile. Vulkan's modules are written as a plain bundle."""
    kind, output = Kind(options.kind), options.output
    (target,) = targets.expand(kind, [options.name])
    cache = Cache.from_environment()
    toolchain = Toolchain(cache, options.clang, "", options.glslc, options.translator)
    if options.cpp and (reason := toolchain.lack(kind)):
        raise CompileError(f"{reason}, and run CMake again.")
    sources = Sources(*(getattr(options, field) for field in Sources._fields))
    build = Build(sources, toolchain, cache)
    is_retried = False
    try:
        entries = build.run([target] if sources.cpp else [], with_glsl=True, jobs=1)
    except VulkanError as error:
        # Sources that have GLSL twins may never have been meant for Vulkan.
        if not sources.glsl:
            raise
        report(
            "halyard: warning: Vulkan gets only the kernels in GLSL_SOURCES, since SOURCES do not "
            f"build for it. NO_TRANSLATION asks for that.\n{first_error(error)}"
        )
        entries = build.run([], with_glsl=True, jobs=1)
        if not build.runner.has_all_dependencies:
            # Any new file may be the cure. A dependency that never exists makes each build try.
            build.runner.dependencies.add(f"{output}.retry")
            is_retried = True
    for warning in build.runner.warnings:
        report(warning)
    if undefined := describe_undefined(entries):
        report(f"halyard: warning: {undefined}. CUDA will not load these kernels.")

    code = bundle.pack(entries) if kind is Kind.VULKAN else entries[target.entry]
    if not (is_retried and output.exists() and output.read_bytes() == code):
        output.write_bytes(code)
    Path(f"{output}.d").write_bytes(format_depfile(str(output), build.runner.dependencies))
    if kind is Kind.VULKAN:
        # Like the other targets' code, the modules can then be given to a disassembler.
        folder = output.with_suffix("")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for identifier, module in entries.items():
            (folder / f"{identifier.removeprefix(target.entry)}.spv").write_bytes(module)


def unresolved_symbols(library: str) -> set[str]:
    """Gives what a host object leaves to the program, other than the runtime of a sanitizer."""
    text = output_of(["sh", "-c", 'ldd -r "$0" 2>&1', library]) or ""
    return set(re.findall(r"undefined symbol: (?!__[a-z]*san)([^\s,]+)", text))


def loadable_code(code: list[list[str]]) -> list[list[str]]:
    """Leaves out each host variant that needs a symbol which the baseline does without."""
    baseline, *variants = [each for each in code if each[0] == Kind.HOST.value] or [[]]
    allowed = unresolved_symbols(baseline[2]) if variants else set()
    for variant in variants:
        if missing := unresolved_symbols(variant[2]) - allowed:
            report(
                f"halyard: warning: {variant[1]} is left out, since nothing defines "
                f"{min(missing)} for {variant[2]}. An empty HOST_TARGETS asks for that."
            )
            code = [each for each in code if each is not variant]
    return code


def pack_bundle(options: argparse.Namespace) -> None:
    """Writes the bundle of the targets' code, and a source that embeds it."""
    entries: dict[str, bytes] = {}
    for kind, name, file in loadable_code(options.code):
        (target,) = targets.expand(Kind(kind), [name], options.architecture)
        image = Path(file).read_bytes()
        entries |= bundle.unpack(image) if target.kind is Kind.VULKAN else {target.entry: image}
    if not has_kernels(entries):
        report(f"halyard: warning: {options.output} has no kernels.")
    packed = bundle.compress(bundle.pack(entries))
    options.output.write_bytes(packed)
    options.source.write_text(bundle.embed(options.source.stem, packed))


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    actions = {
        "tools": describe_tools,
        "targets": describe_targets,
        "build": build_target,
        "launch": launch,
        "pack": pack_bundle,
    }
    parser.add_argument("action", choices=actions)
    for name in "architecture", "cpu", "cuda", "amdgpu", "kind", "name":
        parser.add_argument(f"--{name}", default="")
    for tool in "clang", "cxx", "glslc", "translator":
        parser.add_argument(f"--{tool}", default="")
    for name in "output", "source":
        parser.add_argument(f"--{name}", type=Path)
    for name in Sources._fields:
        item = str if name.endswith(("definitions", "options")) else Path
        parser.add_argument(f"--{name}", action="append", default=[], type=item)
    parser.add_argument("--code", action="append", default=[], nargs=3)
    parser.add_argument("--unbuilt", action="store_true")
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:end], argparse.Namespace(command=arguments[end + 1 :]))
    advice = "to leave it out, give halyard_add_kernels() NO_TRANSLATION"
    return exit_status(lambda: actions[options.action](options), advice)
