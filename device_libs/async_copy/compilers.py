"""The compilers that the tests beside this file run, as named by CLANG, CXX and GLSLC."""

import os
import subprocess
from pathlib import Path

DEVICE_LIBS = Path(__file__).resolve().parent.parent
INCLUDE = f"-I{DEVICE_LIBS / 'include'}"


def command_for(target: str) -> list[str]:
    """Compiles standard input for `host`, `glsl`, or an AMD or NVIDIA target."""
    if target == "glsl":
        return [
            os.environ["GLSLC"],
            "-fshader-stage=compute",
            "--target-env=vulkan1.2",
            INCLUDE,
            "-",
        ]
    language = ["-std=c++20", "-Wall", "-Wextra", "-Werror", INCLUDE, "-x", "c++", "-"]
    if target == "host":
        return [os.environ["CXX"], *language]
    if target.startswith("sm_"):
        machine = ["--target=nvptx64-nvidia-cuda", f"-march={target}", "--cuda-feature=+ptx80"]
        machine += ["--cuda-path=/nonexistent"]
    else:
        machine = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}"]
    freestanding = ["-nogpulib", "-ffreestanding", f"-isystem{DEVICE_LIBS / 'freestanding'}"]
    return [os.environ["CLANG"], *machine, *freestanding, *language]


def compile_for(target: str, source: str, *flags: str) -> subprocess.CompletedProcess[bytes]:
    """Leaves the product on standard output, and any complaint on standard error."""
    command = [*command_for(target), *flags, "-o", "-"]
    return subprocess.run(command, input=source.encode(), capture_output=True, check=False)
