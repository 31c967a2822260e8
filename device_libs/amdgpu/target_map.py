"""The one map of AMD targets. Writes the CMake and C++ fragments beside it, or checks them."""

import argparse
import itertools
import re
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Processor:
    name: str
    machine: int  # EF_AMDGPU_MACH, in the flags of an ELF header.
    # The code object version to build: 4 where ROCm 5.2, which takes no other, knows the processor.
    version: int
    modes: tuple[str, ...] = ()
    generic: str = ""  # The generic processor whose code it runs.
    families: str = ""  # ROCm's names for groups of products.


XNACK = ("xnack",)
BOTH = ("sramecc", "xnack")

PROCESSORS = [
    Processor("gfx900", 0x2C, 4, XNACK, "gfx9-generic", "gfx90X-dgpu"),
    Processor("gfx902", 0x2D, 4, XNACK, "gfx9-generic"),
    Processor("gfx904", 0x2E, 4, XNACK, "gfx9-generic"),
    Processor("gfx906", 0x2F, 4, BOTH, "gfx9-generic", "gfx90X-dgpu gfx90X-dcgpu"),
    Processor("gfx908", 0x30, 4, BOTH, "", "gfx90X-dcgpu"),
    Processor("gfx909", 0x31, 4, XNACK, "gfx9-generic"),
    Processor("gfx90a", 0x3F, 4, BOTH, "", "gfx90X-dcgpu"),
    Processor("gfx90c", 0x32, 4, XNACK, "gfx9-generic", "gfx90X-igpu"),
    Processor("gfx942", 0x4C, 5, BOTH, "gfx9-4-generic", "gfx94X-dcgpu"),
    Processor("gfx950", 0x4F, 5, BOTH, "gfx9-4-generic", "gfx950-dcgpu"),
    Processor("gfx1010", 0x33, 4, XNACK, "gfx10-1-generic", "gfx101X-dgpu"),
    Processor("gfx1011", 0x34, 4, XNACK, "gfx10-1-generic", "gfx101X-dgpu"),
    Processor("gfx1012", 0x35, 4, XNACK, "gfx10-1-generic", "gfx101X-dgpu"),
    Processor("gfx1013", 0x42, 4, XNACK, "gfx10-1-generic"),
    Processor("gfx1030", 0x36, 4, (), "gfx10-3-generic", "gfx103X-dgpu"),
    Processor("gfx1031", 0x37, 4, (), "gfx10-3-generic", "gfx103X-dgpu"),
    Processor("gfx1032", 0x38, 4, (), "gfx10-3-generic", "gfx103X-dgpu"),
    Processor("gfx1033", 0x39, 4, (), "gfx10-3-generic", "gfx103X-igpu"),
    Processor("gfx1034", 0x3E, 4, (), "gfx10-3-generic", "gfx103X-dgpu"),
    Processor("gfx1035", 0x3D, 4, (), "gfx10-3-generic", "gfx103X-igpu"),
    Processor("gfx1036", 0x45, 4, (), "gfx10-3-generic", "gfx103X-igpu"),
    Processor("gfx1100", 0x41, 5, (), "gfx11-generic", "gfx110X-dgpu"),
    Processor("gfx1101", 0x46, 5, (), "gfx11-generic", "gfx110X-dgpu"),
    Processor("gfx1102", 0x47, 5, (), "gfx11-generic", "gfx110X-dgpu"),
    Processor("gfx1103", 0x44, 5, (), "gfx11-generic", "gfx110X-igpu"),
    Processor("gfx1150", 0x43, 5, (), "gfx11-generic", "gfx115X-igpu"),
    Processor("gfx1151", 0x4A, 5, (), "gfx11-generic", "gfx115X-igpu"),
    Processor("gfx1152", 0x55, 5, (), "gfx11-generic", "gfx115X-igpu"),
    Processor("gfx1153", 0x58, 5, (), "gfx11-generic", "gfx115X-igpu"),
    Processor("gfx1200", 0x48, 5, (), "gfx12-generic", "gfx120X-dgpu"),
    Processor("gfx1201", 0x4E, 5, (), "gfx12-generic", "gfx120X-dgpu"),
    Processor("gfx9-generic", 0x51, 6, XNACK),
    Processor("gfx9-4-generic", 0x5F, 6, BOTH),
    Processor("gfx10-1-generic", 0x52, 6, XNACK),
    Processor("gfx10-3-generic", 0x53, 6),
    Processor("gfx11-generic", 0x54, 6),
    Processor("gfx12-generic", 0x59, 6),
]

# ROCm before 6.4 refuses generic code, so the GPUs that are most used with it get their own.
PREBUILT_EXACT = ["gfx906", "gfx942", "gfx1030", "gfx1100", "gfx1101", "gfx1102"]
# `auto` opens each of those, so kernels need code for it. gfx950 has loads that its generic lacks.
COMMON_EXACT = [*PREBUILT_EXACT, "gfx950"]

NOTICE = "Written by target_map.py: edit that, and run it."


def processor_of(target: str) -> Processor:
    return next(p for p in PROCESSORS if p.name == target.split(":")[0])


def spellings(processor: Processor) -> list[str]:
    """Every target of a processor: each of its modes may be on, off or left open."""
    choices = [("", f":{mode}+", f":{mode}-") for mode in processor.modes]
    return [processor.name + "".join(modes) for modes in itertools.product(*choices)]


def groups() -> dict[str, list[str]]:
    """The fewest code objects for each name that stands for several GPUs."""
    objects: dict[str, list[str]] = {}
    for processor in PROCESSORS:
        for family in processor.families.split():
            series, market = family.split("-")
            for name in (family, f"{series}-all", f"{market}-all", "all"):
                objects.setdefault(name, []).append(processor.generic or processor.name)
    objects["common"] = objects["all"] + COMMON_EXACT
    objects["prebuilt"] = objects["all"] + PREBUILT_EXACT
    return {name: list(dict.fromkeys(objects[name])) for name in sorted(objects)}


def expand(names: str) -> list[str]:
    """The code objects for a list of targets and groups. Raises ValueError for an unknown name."""
    known = groups() | {target: [target] for p in PROCESSORS for target in spellings(p)}
    objects = []
    for name in re.findall(r"[^;,\s]+", names):
        if name not in known:
            raise ValueError(f"{name} is no AMD target or family; docs/amd-targets.md lists them")
        objects += known[name]
    return list(dict.fromkeys(objects))


def cmake_fragment() -> str:
    lines = [f"# {NOTICE}", "", "function(halyard_internal_amdgpu_objects_of name variable)"]
    for index, (name, objects) in enumerate(groups().items()):
        lines.append(f'  {"elseif" if index else "if"}(name STREQUAL "{name}")')
        lines.append(f"    set(objects {' '.join(objects)})")
    for modes in ((), XNACK, BOTH):
        names = "|".join(p.name for p in PROCESSORS if p.modes == modes)
        pattern = "".join(f"(:{mode}[+-])?" for mode in modes)
        lines += [f'  elseif(name MATCHES "^({names}){pattern}$")', "    set(objects ${name})"]
    lines += [
        "  else()",
        '    message(FATAL_ERROR "${name} is no AMD target or family; '
        'docs/amd-targets.md lists them")',
        "  endif()",
        "  set(${variable} ${objects} PARENT_SCOPE)",
        "endfunction()",
        "",
        "# Sets the variable to the code objects that a list of targets and families comes to.",
        "function(halyard_internal_expand_amdgpu_targets names variable)",
        '  string(REGEX MATCHALL "[^;, ]+" names "${names}")',
        "  set(all)",
        "  foreach(name IN LISTS names)",
        "    halyard_internal_amdgpu_objects_of(${name} objects)",
        "    list(APPEND all ${objects})",
        "  endforeach()",
        "  list(REMOVE_DUPLICATES all)",
        "  set(${variable} ${all} PARENT_SCOPE)",
    ]
    return "\n".join([*lines, "endfunction()", ""])


def cpp_fragment() -> str:
    lines = [f"// {NOTICE}", "// Name, EF_AMDGPU_MACH, has sramecc, has xnack, generic processor."]
    for p in PROCESSORS:
        modes = ", ".join(str(mode in p.modes).lower() for mode in BOTH)
        lines.append(f'{{"{p.name}", {p.machine:#x}, {modes}, "{p.generic}"}},')
    return "\n".join([*lines, ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a fragment is out of date")
    options = parser.parse_args()
    for suffix, text in ((".cmake", cmake_fragment()), (".inc", cpp_fragment())):
        path = Path(__file__).with_suffix(suffix)
        if not options.check:
            path.write_text(text)
        elif not path.exists() or path.read_text() != text:
            sys.exit(f"{path} is out of date; run {__file__}")


if __name__ == "__main__":
    main()
