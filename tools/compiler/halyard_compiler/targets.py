"""The targets that kernels are compiled for, and the flags of each compiler."""

from __future__ import annotations

import enum
import functools
import re
import runpy
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from .errors import UsageError

# The folder with include/, freestanding/ and amdgpu/. Once installed, this package lies in it.
DEVICE_LIBS = Path(__file__).resolve().parents[1]
if not (DEVICE_LIBS / "freestanding").is_dir():
    DEVICE_LIBS = DEVICE_LIBS.parents[1] / "device_libs"
FREESTANDING = DEVICE_LIBS / "freestanding"


class Kind(enum.Enum):
    """A kind of code. Each value is a driver's name, and stands for the kind's default targets."""

    HOST = "cpu"
    PTX = "cuda"
    AMD = "amdgpu"
    VULKAN = "vulkan"


class Target(NamedTuple):
    kind: Kind
    name: str  # As `halyard inspect` shows it.
    entry: str  # Its identifier in a bundle. A module's name follows that of SPIR-V.
    flags: tuple[str, ...]  # For compiling and for linking.
    link_flags: tuple[str, ...] = ()
    version: str = ""  # What follows the name where the target is asked for, such as +ptx87.


# Like a GPU's, host kernels are optimized whatever the build type. Probing large frames keeps an
# array of any variable length from stepping over the stack's guard.
HOST_FLAGS = (
    *("-O3", "-fno-math-errno", "-fstack-clash-protection"),
    *("-fvisibility=hidden", "-fvisibility-inlines-hidden"),
)
# What CMake adds by itself to those of a host object.
HOST_SOURCE_FLAGS: tuple[str, ...] = ("-std=c++20", "-fPIC", "-x", "c++")

# The instruction sets beyond each architecture's baseline, worst first.
# drivers/cpu/instruction_sets.cc checks the processor for all that these flags allow. Unlike
# -march, the x86 flags take nothing away from a baseline that a project has raised.
AVX2 = ("-mavx2", "-mbmi", "-mbmi2", "-mf16c", "-mfma", "-mlzcnt", "-mmovbe")
AVX512 = tuple(f"-mavx512{part}" for part in ("f", "bf16", "bw", "cd", "dq", "vl", "vnni"))
INSTRUCTION_SETS: dict[str, dict[str, tuple[str, ...]]] = {
    "x86_64": {"avx2": AVX2, "avx512": (*AVX2, *AVX512, "-mprefer-vector-width=512")},
    "aarch64": {"dotprod": ("-march=armv8.2-a+dotprod",)},
}

GPU_SOURCE_FLAGS = (
    *("-std=c++20", "-ffreestanding", "-fno-exceptions", "-fno-rtti", "-nogpulib"),
    *("-x", "c++"),
)
# These give the textual IR that `forms` edits: for a GPU as clang wrote it, and for the host after
# inlining but before vectorizing, which is where the first half of a link-time optimization ends.
GPU_IR_FLAGS: tuple[str, ...] = ("-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
HOST_IR_FLAGS = ("-S", "-emit-llvm", "-flto=thin", "-mllvm", "-inline-threshold=3000")
# The path keeps an installed CUDA toolkit from having a say.
NVPTX_FLAGS = ("--target=nvptx64-nvidia-cuda", "-nogpulib", "--cuda-path=/nonexistent", "-O3")
# LLVM would merge some nested loops, and lanes would then reach a subgroup operation apart.
KEEP_LOOPS = ("-mllvm", "-keep-loops")
# Two passes of LLVM 22 that make wrong code for AMD. The first drops the sign extension of a byte
# that is used as a half, and the second the mask of a 24-bit factor.
AMD_PASSES_OFF = (
    *("-mllvm", "-amdgpu-sdwa-peephole=0"),
    *("-mllvm", "-amdgpu-codegenprepare-mul24=0"),
)
# Every driver from CUDA 12.0 on compiles sm_50, for any GPU that it supports. sm_61 has dp4a, sm_75
# tensor cores, and sm_80 cp.async.
DEFAULT_PTX_TARGETS = ("sm_50", "sm_61", "sm_75", "sm_80")
# The version of PTX that brought each architecture, where that is after 8.0. Families need 8.8.
FIRST_PTX_VERSIONS = {88: 90, 100: 86, 101: 86, 103: 88, 110: 90, 120: 87, 121: 88}
# The functions that the CUDA driver gives to PTX.
CUDA_SYSTEM_CALLS = ("__assertfail", "free", "malloc", "vprintf")

# Without -O, which would strip the names of arguments and globals; Vulkan drivers optimize.
GLSL_FLAGS = ("-fshader-stage=compute", "--target-env=vulkan1.2")
# <halyard/kernel/vulkan_builtins.h> says what a device of each level has.
VULKAN_LEVELS = (0, 1, 2)
# Only clang's front end runs. halyard-spirv optimizes, and its errors name the source's lines.
SPIRV = Target(
    Kind.VULKAN,
    "spirv",
    "hip-spirv-unknown-vulkan1.2--",
    (
        *NVPTX_FLAGS,
        *("-march=sm_80", "--cuda-feature=+ptx80", "-fno-math-errno"),
        *("-Xclang", "-disable-llvm-passes"),
        *("-gline-tables-only", "-fdebug-compilation-dir=.", "-fno-discard-value-names"),
        *("-U__NVPTX__", "-U__PTX__", "-U__CUDA_ARCH__"),
    ),
)


def host_targets(name: str, architecture: str) -> list[Target]:
    """Gives the targets that `name` stands for, where the host compiler is for `architecture`."""
    baseline = f"host-{architecture}-unknown-linux-gnu-"
    known = [Target(Kind.HOST, architecture, baseline, HOST_FLAGS)]
    for extension, flags in INSTRUCTION_SETS.get(architecture, {}).items():
        # The cpu driver reads this mark, so the object is known even outside its bundle.
        mark = f"-DHALYARD_INTERNAL_NEEDS=halyard_needs_{extension}"
        marked = (*HOST_FLAGS, *flags, mark, "--include=halyard/kernel/host_mark.h")
        full_name = f"{architecture}-{extension}"
        entry = f"{baseline}-{extension}"
        known.append(Target(Kind.HOST, full_name, entry, marked))
    if chosen := [target for target in known if name in (target.name, Kind.HOST.value)]:
        return chosen
    names = ", ".join(target.name for target in known)
    raise UsageError(f"{name} is no target of the host's compiler, which has {names}")


def ptx_targets(name: str) -> list[Target]:
    if name == Kind.PTX.value:
        return [target for default in DEFAULT_PTX_TARGETS for target in ptx_targets(default)]
    match = re.fullmatch(r"(sm_(\d+)[af]?)(?:\+ptx(\d+))?", name)
    if not match:
        raise UsageError(f"{name} is no PTX target, such as sm_80 or sm_120+ptx88")
    architecture = match[1]
    first = max(FIRST_PTX_VERSIONS.get(int(match[2]), 0), 88 if architecture[-1] == "f" else 0)
    if match[3] and int(match[3]) < first:
        raise UsageError(f"{name} is no PTX target, since {architecture} needs +ptx{first}")
    version = f"+ptx{match[3] or first or 80}"
    flags = (*NVPTX_FLAGS, *KEEP_LOOPS, f"-march={architecture}", f"--cuda-feature={version}")
    entry = f"hip-nvptx64-nvidia-cuda--{architecture}"
    return [Target(Kind.PTX, architecture, entry, flags, version=version)]


@functools.cache
def amd_target_map() -> dict[str, Any]:
    return runpy.run_path(str(DEVICE_LIBS / "amdgpu/target_map.py"))


def amd_targets(name: str) -> list[Target]:
    target_map = amd_target_map()
    try:
        objects = target_map["expand"]("common" if name in (Kind.AMD.value, "hip") else name)
    except ValueError as error:
        raise UsageError(str(error)) from None
    return [amd_target(target, target_map["processor_of"](target).version) for target in objects]


def amd_target(name: str, code_object_version: int) -> Target:
    flags = (
        *("--target=amdgcn-amd-amdhsa", f"-mcpu={name}", "-O3", "-fvisibility=hidden"),
        f"-mcode-object-version={code_object_version}",
        *KEEP_LOOPS,
    )
    code_flags = ",".join((*KEEP_LOOPS, *AMD_PASSES_OFF))
    link_flags = ("-nostdlib", "-Qunused-arguments", f"-Wl,{code_flags}")
    return Target(Kind.AMD, name, f"hipv4-amdgcn-amd-amdhsa--{name}", flags, link_flags)


def split_names(lists: Iterable[str]) -> list[str]:
    return [name for names in lists for name in re.findall(r"[^;,\s]+", names)]


def kind_of(name: str) -> Kind:
    """Tells the kind of a target or a group of targets from its name."""
    patterns = {
        Kind.HOST: f"cpu|({'|'.join(INSTRUCTION_SETS)}).*",
        Kind.PTX: "cuda|sm_.*",
        Kind.AMD: "amdgpu|hip|common|prebuilt|gfx.*|.*gpu-all",
        Kind.VULKAN: "vulkan|spirv",
    }
    for kind, pattern in patterns.items():
        if re.fullmatch(pattern, name):
            return kind
    raise UsageError(
        f"{name} is no target; give cpu, cuda, amdgpu, hip or vulkan, or one of their targets, "
        "such as x86_64-avx2, sm_80 or gfx942"
    )


def expand(kind: Kind, names: Iterable[str], architecture: str = "") -> list[Target]:
    """Gives each target that the names stand for, once. Host targets need the `architecture`."""
    targets: dict[str, Target] = {}
    for name in split_names(names):
        if kind is Kind.HOST:
            found = host_targets(name, architecture)
        elif kind is Kind.PTX:
            found = ptx_targets(name)
        else:
            found = amd_targets(name) if kind is Kind.AMD else [SPIRV]
        # Of two PTX versions for one architecture, the later one named counts.
        targets.update((target.name, target) for target in found)
    return list(targets.values())
