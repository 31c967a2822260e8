"""Times a small dispatch from Python in Halyard, wgpu and IREE, on the same Vulkan device.

The kernel adds 64 words to 64 others in place. Each library runs in processes of its own, by the
fastest way that its Python package has; all that it can make beforehand is made beforehand. The
processes take turns, and each checks its sum at the end. Some libraries are faster on one core and
some on all, so each runs both ways and is given the better.

It needs glslc, and `pip install numpy wgpu iree-base-{runtime,compiler}==3.11.0`.
"""

import argparse
import collections
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import halyard

WORDS = 64
ADDEND = np.arange(WORDS, dtype=np.int32)
# How many dependent dispatches each row runs before it waits.
ROWS = {"round_trip": 1, "batch": 100}

GLSL = f"""#version 450
layout(local_size_x = {WORDS}) in;
layout(binding = 0) readonly buffer X {{ int x[]; }};
layout(binding = 1) buffer Y {{ int y[]; }};
void main() {{ y[gl_GlobalInvocationID.x] += x[gl_GlobalInvocationID.x]; }}
"""

WGSL = f"""
@group(0) @binding(0) var<storage, read> x: array<i32>;
@group(0) @binding(1) var<storage, read_write> y: array<i32>;
@compute @workgroup_size({WORDS})
fn main(@builtin(global_invocation_id) id: vec3<u32>) {{ y[id.x] += x[id.x]; }}
"""


def mlir(name: str, count: int) -> str:
    """IREE's Python has no bare dispatch, so this function adds in place, `count` times."""
    tensor = f"tensor<{WORDS}xi32>"
    x, y = (
        f"!iree_tensor_ext.dispatch.tensor<{use}:{tensor}>" for use in ("readonly", "readwrite")
    )
    whole = f"offsets = [0], sizes = [{WORDS}], strides = [1]"
    steps = "".join(
        f"""
        %y{i + 1} = flow.dispatch.workgroups(%x, %y{i}) : ({tensor}, {tensor}) -> %y{i} =
            (%from: {x}, %to: {y}) {{
          %a = iree_tensor_ext.dispatch.tensor.load %from, {whole} : {x} -> {tensor}
          %b = iree_tensor_ext.dispatch.tensor.load %to, {whole} : {y} -> {tensor}
          %sum = arith.addi %a, %b : {tensor}
          iree_tensor_ext.dispatch.tensor.store %sum, %to, {whole} : {tensor} -> {y}
          flow.return
        }}"""
        for i in range(count)
    )
    return f"""
      func.func @{name}(%x: {tensor}, %y0: {tensor} {{iree.abi.output = 0 : index}}) -> {tensor} {{
        {steps}
        return %y{count} : {tensor}
      }}"""


def compile_kernels(folder: Path) -> None:
    import iree.compiler

    glslc = ["glslc", "-O", "-fshader-stage=compute", "-", "-o", str(folder / "add.spv")]
    subprocess.run(glslc, input=GLSL, text=True, check=True)
    source = "".join(mlir(name, count) for name, count in ROWS.items())
    options = ["--iree-hal-target-device=vulkan", "--iree-opt-level=O3"]
    (folder / "add.vmfb").write_bytes(iree.compiler.compile_str(source, extra_args=options))


@dataclass
class Contender:
    device_name: str
    rows: dict[str, Callable[[], object]]
    read_sum: Callable[[], bytes]


def open_halyard(folder: Path) -> Contender:
    device = halyard.open_device("vulkan")
    queue = device.create_queue()
    kernel = device.load_executable(folder / "add.spv").find_kernel("main")
    x, y = device.allocate(ADDEND.nbytes), device.allocate(ADDEND.nbytes)
    queue.upload(x, ADDEND)
    queue.fill(y, 0)
    recorder = device.record()
    for _ in range(ROWS["batch"]):
        recorder.dispatch(kernel, 1, [x, y])
    commands = recorder.finish()

    def round_trip() -> None:
        queue.dispatch(kernel, 1, [x, y])
        queue.finish()

    def batch() -> None:
        queue.execute(commands)
        queue.finish()

    def read_sum() -> bytes:
        data = bytearray(y.size_bytes)
        queue.download(data, y)
        return bytes(data)

    return Contender(device.info().name, {"round_trip": round_trip, "batch": batch}, read_sum)


def open_wgpu(_: Path) -> Contender:
    import wgpu
    from wgpu.backends.wgpu_native.extras import set_instance_extras

    set_instance_extras(backends=["Vulkan"], flags=[])  # No validation layer, no debug names.
    adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    device = adapter.request_device_sync()
    queue = device.queue
    usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
    x = device.create_buffer_with_data(data=ADDEND, usage=usage)
    y = device.create_buffer_with_data(data=np.zeros_like(ADDEND), usage=usage)
    pipeline = device.create_compute_pipeline(
        layout="auto", compute={"module": device.create_shader_module(code=WGSL)}
    )
    entries = [{"binding": i, "resource": {"buffer": buffer}} for i, buffer in enumerate([x, y])]
    bindings = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

    def row(count: int) -> Callable[[], None]:
        # WebGPU cannot submit a command buffer twice.
        def run() -> None:
            encoder = device.create_command_encoder()
            compute = encoder.begin_compute_pass()
            compute.set_pipeline(pipeline)
            compute.set_bind_group(0, bindings)
            for _ in range(count):
                compute.dispatch_workgroups(1)
            compute.end()
            queue.submit([encoder.finish()])
            device._poll_wait()  # The public wait goes through a thread, and is slower.

        return run

    rows: dict[str, Callable[[], object]] = {name: row(count) for name, count in ROWS.items()}
    return Contender(adapter.info["device"], rows, lambda: bytes(queue.read_buffer(y)))


def open_iree(folder: Path) -> Contender:
    import iree.runtime as runtime

    # Older releases do not list lavapipe, but open it by its UUID.
    info = halyard.open_device("vulkan").info()
    listed = runtime.get_driver("vulkan").query_available_devices()
    device_name, path = (listed[0]["name"], listed[0]["path"]) if listed else (info.name, info.uuid)
    config = runtime.Config(device=runtime.get_device(f"vulkan://{path}"))
    module = runtime.VmModule.copy_buffer(config.vm_instance, (folder / "add.vmfb").read_bytes())
    context = runtime.VmContext(config.vm_instance, [*config.default_vm_modules, module])
    x = runtime.asdevicearray(config.device, ADDEND)
    # The sum is mapped, since IREE's copy to the host fails on lavapipe.
    y = runtime.asdevicearray(
        config.device,
        np.zeros_like(ADDEND),
        memory_type=runtime.MemoryType.DEVICE_LOCAL | runtime.MemoryType.HOST_VISIBLE,
        allowed_usage=runtime.BufferUsage.DEFAULT | runtime.BufferUsage.MAPPING,
    )
    arguments = runtime.VmVariantList(2)
    for array in x, y:
        arguments.push_ref(array._buffer_view)

    def row(name: str) -> Callable[[], object]:
        # Below the usual call, which would pack the arguments and wrap the result each time.
        function, results = module.lookup_function(name), runtime.VmVariantList(1)
        return lambda: context.invoke(function, arguments, results)

    rows = {name: row(name) for name in ROWS}
    return Contender(device_name, rows, lambda: bytes(y.to_host().data))


CONTENDERS = {"halyard": open_halyard, "wgpu": open_wgpu, "iree": open_iree}


def measure(name: str, folder: Path, seconds: float) -> None:
    """Prints the device's name, and each row's median in microseconds for a dispatch."""
    contender = CONTENDERS[name](folder)
    medians, dispatches = {}, 0
    for row, run in contender.rows.items():
        run()  # The driver may compile now.
        times, end = [], time.perf_counter() + seconds
        while (start := time.perf_counter()) < end:
            run()
            times.append(time.perf_counter() - start)
        medians[row] = 1e6 * statistics.median(times) / ROWS[row]
        dispatches += (len(times) + 1) * ROWS[row]
    if contender.read_sum() != (dispatches * ADDEND).tobytes():
        sys.exit(f"{name} gave a wrong sum")
    print(json.dumps({"device": contender.device_name, **medians}))


def run_process(name: str, folder: str, seconds: float, cores: set[int]) -> dict[str, Any]:
    command = [sys.executable, __file__, f"--seconds={seconds}", "--one", name, folder]
    process = subprocess.run(
        command, capture_output=True, text=True, preexec_fn=lambda: os.sched_setaffinity(0, cores)
    )
    if process.returncode != 0:
        sys.exit(f"{name} failed:\n{process.stderr}")
    return dict(json.loads(process.stdout))


def compare(rounds: int, seconds: float) -> None:
    cores = os.sched_getaffinity(0)
    placements = {"one core": {max(cores)}, "all cores": cores}
    runs = collections.defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        compile_kernels(Path(folder))
        for _, name, placement in itertools.product(range(rounds), CONTENDERS, placements):
            runs[name, placement].append(run_process(name, folder, seconds, placements[placement]))

    devices = {name: runs[name, "one core"][0]["device"] for name in CONTENDERS}
    if any(devices["halyard"] not in device for device in devices.values()):
        sys.exit(f"the libraries chose different devices; set VK_ICD_FILENAMES: {devices}")

    def median(name: str, placement: str, row: str) -> float:
        return float(statistics.median(run[row] for run in runs[name, placement]))

    print(f"µs for each dispatch on {devices['halyard']}\n")
    for name, placement in runs:
        print(
            f"{name} on {placement}:",
            *(f"{row} {median(name, placement, row):.1f}" for row in ROWS),
        )
    print("\n| Row | Halyard | wgpu | IREE | wgpu / Halyard | IREE / Halyard |")
    print("|---|---|---|---|---|---|")
    for row in ROWS:
        own, *peers = (min(median(name, p, row) for p in placements) for name in CONTENDERS)
        cells = [own, *peers, *(peer / own for peer in peers)]
        print(f"| `{row}` |", *(f"{cell:.1f} |" for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=5, help="turns for each library")
    parser.add_argument("--seconds", type=float, default=0.25, help="for each row in a process")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rounds < 1 or not options.seconds > 0:
        parser.error("--rounds and --seconds must be positive")
    if options.one:
        measure(options.one[0], Path(options.one[1]), options.seconds)
    else:
        compare(options.rounds, options.seconds)


if __name__ == "__main__":
    main()
