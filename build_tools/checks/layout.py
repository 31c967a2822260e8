"""Checks that each folder includes only what the layout allows, which linking alone cannot."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Where `halyard/...` is looked for.
INCLUDE_FOLDERS = [
    "hal/include",
    "bindings/c/include",
    "device_libs/include",
    "device_libs/internal",
]

# Each name below is a regular expression for the start of a path in the tree, or of a vendor's
# header. Other libraries' headers are free to all but device code, which has no library.
API = r"hal/include/halyard/\w+\.h"
CONTRACT = "hal/include/|device_libs/internal/"
KERNEL = "device_libs/include/"
PUBLIC = f"{API}|{KERNEL}|bindings/c/include/"
DRIVER = f"{CONTRACT}|device_libs/|drivers/common/"
# Each folder of the core may include only itself and those before it.
CORE = ["base", "device", "memory", "executables", "commands", "scheduling", "queue"]
LAYERS = ["capture", "check", "trace"]
LAYER = rf"{CONTRACT}|hal/core/|hal/layers/\w+\.h"
CUDA = "cuda|cublas"
HIP = "hip/"
HSA = "hsa/"
VULKAN = "vulkan/|volk|spirv[-_.]"
VENDOR = f"{CUDA}|{HIP}|{HSA}|{VULKAN}"

# What a file may include. The first row that matches it counts.
LAYOUT = {
    "hal/include/halyard/driver/": CONTRACT,
    "hal/include/": API,
    # A test may reach any part of the library, and the suite's workload for faults.
    r"hal/(testing/|plan/testing/|.*_test\.cc)": f"{CONTRACT}|hal/|cts/faults/",
    **{
        f"hal/core/{folder}/": f"{CONTRACT}|hal/core/({'|'.join(CORE[: place + 1])})/"
        for place, folder in enumerate(CORE)
    },
    **{f"hal/layers/{layer}/": f"{LAYER}|hal/layers/{layer}/" for layer in LAYERS},
    "hal/layers/": LAYER,
    "hal/plan/": f"{API}|hal/plan/",
    "drivers/builtin.cc": rf"{CONTRACT}|drivers/\w+/driver\.h",
    "drivers/formats.cc": rf"{CONTRACT}|drivers/\w+/format\.h",
    "drivers/common/": DRIVER,
    "drivers/amd/": f"{DRIVER}|drivers/amd/",
    "drivers/stream/": f"{DRIVER}|drivers/stream/",
    "drivers/amdgpu/": f"{DRIVER}|drivers/(amd|amdgpu)/|{HSA}",
    "drivers/cpu/": f"{DRIVER}|drivers/cpu/",
    "drivers/cuda/": f"{DRIVER}|drivers/(cuda|stream)/|{CUDA}",
    "drivers/hip/": f"{DRIVER}|drivers/(amd|hip|stream)/|{HIP}",
    "drivers/vulkan/": f"{DRIVER}|drivers/vulkan/|{VULKAN}",
    "device_libs/": "device_libs/",
    "tools/sim/": f"{PUBLIC}|tools/sim/|tools/common/|{VENDOR}",
    "cts/fuzz/": ".",  # It calls each parser where that is.
    "cts/": f"{PUBLIC}|cts/",
    "integrations/ggml/kernels/": f"{KERNEL}|integrations/ggml/kernels/",
    "integrations/ggml/": f"{PUBLIC}|integrations/ggml/",
    "samples/cublas/": f"{PUBLIC}|{CUDA}",
    "samples/hello/": PUBLIC,
    "samples/llm/": f"{PUBLIC}|samples/llm/",
    "samples/plugin_driver/": f"{CONTRACT}|{KERNEL}|samples/plugin_driver/",
    "samples/tma/": f"{PUBLIC}|{CUDA}|samples/tma/",
    "tools/compiler/spirv/": "device_libs/internal/|tools/compiler/spirv/|spirv/",
    "tools/": f"{PUBLIC}|tools/(?!sim/)",
    "bindings/c/include/": "bindings/c/include/",
    "bindings/": f"{PUBLIC}|bindings/",
    "build_tools/": f"{PUBLIC}|{VULKAN}",
}

# What some files may include besides. Every row that matches counts.
EXCEPTIONS = {
    # Tests beside the code use the suite's fixtures, the simulators and the vendors' own calls.
    r"(bindings|device_libs|drivers)/.*(_test\.cc|(guest|testing|tests)/)": (
        f"{API}|cts/|tools/sim/|{VENDOR}"
    ),
    # These cases check the instructions of a target that only the interpreter has.
    "cts/cases/async_copy/gfx950_test.cc": "tools/sim/amdgpu/",
    "cts/cases/capture/": "tools/halyard/replay/",
    # The calls that are made to fail are those of each driver's own list.
    "cts/faults/vendors/": f"{VENDOR}|tools/sim/|drivers/",
    # It hands out the entry points of host kernels.
    "hal/include/halyard/driver/host_library.h": f"{KERNEL}halyard/kernel/host_abi.h",
    "tools/sim/amdgpu/isa/testing/": "hal/include/halyard/driver/elf_tables.h",
    # Generated graphs, and their independent judge.
    "cts/cases/plan/|tools/bench/rows/": "hal/plan/testing/",
    # The baselines call the vendors themselves, with the code of the same bundle.
    "tools/bench/baselines/": (
        f"{VENDOR}|drivers/common/shared_library.h|drivers/hip/abi.h|hal/core/executables/bundle.h"
    ),
    "tools/bench/(kernels|rows)/": "samples/llm/kernels/",
    "tools/kernel_stats/layer.cc": VULKAN,
    "tools/halyard/replay/": "hal/layers/capture/format.h",
}


def locate(file: str, name: str) -> str | None:
    """The path in the tree of a header that `file` includes, if it is there."""
    for folder in str(Path(file).parent), ".", *INCLUDE_FOLDERS:
        path = os.path.normpath(Path(folder, name))
        if (ROOT / path).is_file():
            return path
    return None


def find_faults(file: str, text: str) -> Iterator[str]:
    rules = [rule for folder, rule in LAYOUT.items() if re.match(folder, file)][:1]
    if not rules:
        yield f"{file}: its folder has no row in the layout"
        return
    rules += [rule for files, rule in EXCEPTIONS.items() if re.match(files, file)]
    for number, line in enumerate(text.splitlines(), start=1):
        if include := re.match(r'\s*#\s*include\s*[<"](.*?)[>"]', line):
            header = locate(file, include[1])
            restricted = header is not None or re.match(VENDOR, include[1])
            if restricted and not re.match("|".join(rules), header or include[1]):
                yield f"{file}:{number}: the layout does not let it include {include[1]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="paths from the root of the tree")
    files = parser.parse_args().files
    faults = [fault for file in files for fault in find_faults(file, (ROOT / file).read_text())]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
