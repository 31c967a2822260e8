"""Runs Triton's matrix products and attention, and compares their results with NumPy's.

python triton_products.py compile gfx942 FOLDER
python triton_products.py run hip FOLDER

Triton's compiler lays out the operands of the matrix instructions, so this is an independent check
of the layouts that the simulators have.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import halyard

Array = NDArray[Any]

TILE = 64
HEAD_WIDTH = 64

# The targets on which Triton gives products of doubles to the matrix instructions.
WITH_DOUBLES = ("sm_80", "gfx90a", "gfx942", "gfx950")

# Triton's name for each type of factor, with that of its sums and NumPy's types for both.
TYPES = {
    "fp16": ("fp32", np.float16, np.float32),
    "bf16": ("fp32", np.uint16, np.float32),
    "i8": ("i32", np.int8, np.int32),
    "fp32": ("fp32", np.float32, np.float32),
    "fp64": ("fp64", np.float64, np.float64),
}


def compile_kernels(target: str, folder: Path) -> None:
    """Writes each kernel's code and its launch's options, under the name KERNEL-TYPE-SIDE."""
    import triton
    from triton.backends.compiler import GPUTarget
    from triton_kernels import attention, chain, matmul

    nvidia = target.startswith("sm_")
    gpu = GPUTarget("cuda", int(target[3:]), 32) if nvidia else GPUTarget("hip", target, 64)

    def build(
        function: Any, name: str, side: int, types: list[str], constants: dict[str, Any]
    ) -> None:
        signature = dict(
            zip(function.arg_names, types + ["constexpr"] * len(constants), strict=True)
        )
        # Told that addresses and sizes are multiples of 16, Triton copies tiles ahead of their use.
        aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(types))}
        source = triton.compiler.ASTSource(function, signature, constants, aligned)
        kernel = triton.compile(source, gpu, {} if nvidia else {"matrix_instr_nonkdim": side})
        wanted = "mma.sync" if nvidia else f"_{side}x{side}x"
        assert wanted in kernel.asm["ptx" if nvidia else "amdgcn"], f"{name} has no {wanted}"
        path = folder / f"{function.__name__}-{name}-{side}.code"
        path.write_bytes(kernel.asm["ptx"].encode() if nvidia else kernel.asm["hsaco"])
        launch = {
            "workgroup_size": kernel.metadata.num_warps * gpu.warp_size,
            "shared_memory_bytes": kernel.metadata.shared,
        }
        path.with_suffix(".json").write_text(json.dumps(launch))

    folder.mkdir(parents=True, exist_ok=True)
    for side in [16] if nvidia else [16, 32]:
        for name, (sums, _, _) in TYPES.items():
            if name == "fp64" and (side == 32 or target not in WITH_DOUBLES):
                continue
            reduced = name == "fp32" and (nvidia or (target, side) == ("gfx942", 32))
            constants = {
                "TILE": TILE,
                "STEP": 64 if name == "i8" else 32,
                "PRECISION": "tf32" if reduced else "ieee",
            }
            build(matmul, name, side, [f"*{sums}", *[f"*{name}"] * 2, *["i32"] * 3], constants)
        constants = {"TILE": TILE, "WIDTH": HEAD_WIDTH}
        build(attention, "fp16", side, [*["*fp16"] * 4, "i32"], constants)
        build(chain, "fp16", side, ["*fp16"] * 3, {"TILE": TILE})


def launch(
    device: halyard.Device,
    path: Path,
    grid: tuple[int, int],
    result: Array,
    inputs: Sequence[Array],
    sizes: Sequence[int],
) -> None:
    """Runs the kernel in `path`, and fills `result`."""
    kernel = device.load_executable(path).find_kernel(path.name.split("-")[0])
    with device.create_queue() as queue:
        out, *buffers = (device.allocate(array.nbytes) for array in [result, *inputs])
        for buffer, array in zip(buffers, inputs, strict=True):
            queue.upload(buffer, array)
        arguments = [out, *buffers, *map(halyard.i32, sizes)]
        scratch = [None] * (len(kernel.info().parameters) - len(arguments))
        options = json.loads(path.with_suffix(".json").read_text())
        queue.dispatch(kernel, grid, [*arguments, *scratch], **options)
        queue.download(result, out)


def check_matmul(device: halyard.Device, path: Path, name: str) -> None:
    """Integers from -128 to 127 and their sums are exact in every type."""
    rows, columns, depth = 80, 112, 208
    random = np.random.default_rng(0)
    a, b = random.integers(-128, 128, (rows, depth)), random.integers(-128, 128, (depth, columns))
    _, factor, total = TYPES[name]
    factors = [x.astype(np.float32).view(np.uint32) >> 16 if name == "bf16" else x for x in (a, b)]
    result = np.empty((rows, columns), total)
    launch(
        device, path, (2, 2), result, [x.astype(factor) for x in factors], (rows, columns, depth)
    )
    np.testing.assert_array_equal(result, a @ b)


def check_attention(device: halyard.Device, path: Path) -> None:
    """The tolerance allows for the weights and the result, which are rounded to float16."""
    heads, tokens = 2, 176
    inputs = (
        np.random.default_rng(1).standard_normal((3, heads, tokens, HEAD_WIDTH)).astype(np.float16)
    )
    result = np.empty(inputs.shape[1:], np.float16)
    launch(device, path, (3, heads), result, list(inputs), [tokens])
    q, k, v = inputs.astype(np.float64)
    weights = np.tril(np.exp(q @ k.swapaxes(1, 2) / np.sqrt(HEAD_WIDTH)))
    np.testing.assert_allclose(
        result, weights @ v / weights.sum(2, keepdims=True), rtol=1e-3, atol=1e-3
    )


def check_chain(device: halyard.Device, path: Path) -> None:
    """For sm_120, Triton moves the results with `stmatrix`, both plain and transposed."""
    a, b = np.random.default_rng(2).integers(-2, 3, (2, TILE, TILE)).astype(np.float16)
    result = np.empty((2, TILE, TILE), np.float16)
    launch(device, path, (1, 1), result, [a, b], [])
    np.testing.assert_array_equal(result, [(a @ b).T, b @ (a @ b)])


def run_kernels(uri: str, folder: Path) -> None:
    paths = sorted(folder.glob("*.code"))
    assert paths, f"{folder} has no kernels"
    with halyard.open_device(uri) as device:
        for path in paths:
            print(path.stem, flush=True)
            kernel, name, _ = path.stem.split("-")
            if kernel == "matmul":
                check_matmul(device, path, name)
            else:
                {"attention": check_attention, "chain": check_chain}[kernel](device, path)


if __name__ == "__main__":
    action, where, folder = sys.argv[1:]
    {"compile": compile_kernels, "run": run_kernels}[action](where, Path(folder))
