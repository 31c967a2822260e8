"""Compiles a Triton kernel ahead of time, with no GPU, and runs it through Halyard, with no Triton.

python triton_softmax.py compile sm_80 softmax    # or gfx942, and so on
python triton_softmax.py run cuda softmax         # or hip, or amdgpu
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np

import halyard

BLOCK = 256  # The most columns that a row can have.


def compile_kernel(target: str, folder: Path) -> None:
    """Writes the code, and what its launch needs to know."""
    import triton
    from softmax_kernel import softmax
    from triton.backends.compiler import GPUTarget

    signature = {"out": "*fp32", "x": "*fp32", "scale": "fp32", "columns": "i32"}
    source = triton.compiler.ASTSource(
        softmax, signature | {"BLOCK": "constexpr"}, constexprs={"BLOCK": BLOCK}
    )
    if target.startswith("sm_"):
        gpu = GPUTarget("cuda", int(target.removeprefix("sm_")), warp_size=32)
    else:
        gpu = GPUTarget("hip", target, warp_size=64 if target.startswith("gfx9") else 32)
    kernel = triton.compile(source, target=gpu)

    folder.mkdir(parents=True, exist_ok=True)
    code = kernel.asm["ptx"].encode() if gpu.backend == "cuda" else kernel.asm["hsaco"]
    (folder / "code").write_bytes(code)
    launch = {
        "workgroup_size": kernel.metadata.num_warps * gpu.warp_size,
        "shared_memory_bytes": kernel.metadata.shared,
    }
    (folder / "launch.json").write_text(json.dumps(launch))


def run_kernel(uri: str, folder: Path) -> None:
    """Compares the kernel's result with NumPy's."""
    rows, columns, scale = 4, 200, 0.5
    x = np.random.default_rng(0).standard_normal((rows, columns), dtype=np.float32)
    result = np.empty_like(x)

    with halyard.open_device(uri) as device, device.create_queue() as queue:
        kernel = device.load_executable(folder / "code").find_kernel("softmax")
        source, out = device.allocate(x.nbytes), device.allocate(x.nbytes)
        arguments = [out, source, halyard.f32(scale), halyard.i32(columns)]
        # Triton appends pointers to scratch memory, which this kernel does not use.
        scratch = [None] * (len(kernel.info().parameters) - len(arguments))
        launch = json.loads((folder / "launch.json").read_text())
        queue.upload(source, x)
        queue.dispatch(kernel, rows, [*arguments, *scratch], **launch)
        queue.download(result, out)

    expected = np.exp(scale * x.astype(np.float64))
    np.testing.assert_allclose(result, expected / expected.sum(axis=1, keepdims=True), rtol=1e-5)
    print(f"{device.info().uri}: the softmax of {rows} rows matches NumPy's")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["compile", "run"])
    parser.add_argument("where", help="the target to compile for, or the device to run on")
    parser.add_argument("folder", type=Path, help="where the compiled kernel is kept")
    options = parser.parse_args()
    action = compile_kernel if options.action == "compile" else run_kernel
    try:
        action(options.where, options.folder)
    except (halyard.Error, OSError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
