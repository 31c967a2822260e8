"""Times IREE beside Halyard on the 1,000 dependent dispatches of halyard-bench's row `replay`.

For IREE the whole sequence is one function, compiled ahead, so Python makes one call for the 1,000.
IREE runs with each of its settings and is given the best. The sides take turns, in processes of
their own, and each checks its result.

It needs `pip install numpy iree-base-{runtime,compiler}==3.14.0`.
"""

import argparse
import collections
import dataclasses
import itertools
import re
import statistics
import sys
import tempfile
from pathlib import Path

import iree.compiler
import iree.runtime
import numpy as np
import peers

STEPS = 1000
BUFFERS = 3
WORD = "tensor<1xi32>"
# Each workgroup owns one word, and they lie this far apart.
WORDS_PER_WORKGROUP = 32
# IREE takes the four terms of a step as their sum, which is the step's index and this.
OTHER_TERMS = 1 + 2 + 4

CPU = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
)
DESCRIPTORS = ("--iree-hal-target-device=vulkan",)


@dataclasses.dataclass(frozen=True)
class Setting:
    uri: str
    compiler_options: tuple[str, ...]
    flags: tuple[str, ...] = ()
    one_core: bool = False


SPIN = "--task_worker_spin_us=1000"
ONE_WORKER = "--task_topology_group_count=1"
SETTINGS = {
    "cpu": {
        "local-sync": Setting("local-sync", CPU),
        "local-task": Setting("local-task", CPU),
        "local-task, spinning": Setting("local-task", CPU, (SPIN,)),
        "local-task, one worker": Setting("local-task", CPU, (ONE_WORKER,)),
        "local-task, one spinning worker": Setting("local-task", CPU, (SPIN, ONE_WORKER)),
    },
    "vulkan": {
        "descriptors": Setting("vulkan", DESCRIPTORS),
        "descriptors, one core": Setting("vulkan", DESCRIPTORS, one_core=True),
        "addresses": Setting("vulkan", peers.IREE_VULKAN),
        "addresses, one core": Setting("vulkan", peers.IREE_VULKAN, one_core=True),
    },
}


def workgroups_on(device: str, bench: Path) -> int:
    """As in halyard-bench: one for each of the CPU's workers, which a cgroup may limit."""
    if device != "cpu":
        return 1
    drivers = peers.run_json(bench.with_name("halyard"), "devices", "--json")["drivers"]
    (cpu,) = (driver for driver in drivers if driver["name"] == "cpu")
    return int(cpu["devices"][0]["compute_units"])


def mlir(workgroups: int) -> str:
    """As in halyard-bench, step i adds two buffers and its terms to the third, in place."""
    buffer = f"tensor<{workgroups * WORDS_PER_WORKGROUP}xi32>"
    read = f"!iree_tensor_ext.dispatch.tensor<readonly:{buffer}>"
    write = f"!iree_tensor_ext.dispatch.tensor<readwrite:{buffer}>"
    own = "offsets = [%offset], sizes = [1], strides = [1]"
    buffers = ", ".join([buffer] * BUFFERS)
    newest = [f"%buffer{n}" for n in range(BUFFERS)]
    parameters = ", ".join(
        f"{name}: {buffer} {{iree.abi.output = {n} : index}}" for n, name in enumerate(newest)
    )
    steps = []
    for i in range(STEPS):
        a, b, total = (newest[(i + n) % BUFFERS] for n in range(BUFFERS))
        steps.append(f"""
          %terms{i} = arith.constant {i + OTHER_TERMS} : i32
          %sum{i} = flow.dispatch @kernels::@add({a}, {b}, {total}, %terms{i})
              : ({buffers}, i32) -> {total}""")
        newest[(i + 2) % BUFFERS] = f"%sum{i}"
    return f"""
      flow.executable private @kernels {{
        flow.executable.export public @add workgroups() -> (index, index, index) {{
          %count = arith.constant {workgroups} : index
          %one = arith.constant 1 : index
          flow.return %count, %one, %one : index, index, index
        }}
        builtin.module {{
          func.func @add(%a: {read}, %b: {read}, %sum: {write}, %terms: i32) {{
            %id = flow.dispatch.workgroup.id[0] : index
            %stride = arith.constant {WORDS_PER_WORKGROUP} : index
            %offset = arith.muli %id, %stride : index
            %0 = iree_tensor_ext.dispatch.tensor.load %a, {own} : {read} -> {WORD}
            %1 = iree_tensor_ext.dispatch.tensor.load %b, {own} : {read} -> {WORD}
            %2 = iree_tensor_ext.dispatch.tensor.load %sum, {own} : {write} -> {WORD}
            %3 = linalg.generic {{
                indexing_maps = [{", ".join(["affine_map<(i) -> (i)>"] * BUFFERS)}],
                iterator_types = ["parallel"]}}
                ins(%0, %1 : {WORD}, {WORD}) outs(%2 : {WORD}) {{
              ^body(%x: i32, %y: i32, %z: i32):
                %xy = arith.addi %x, %y : i32
                %xyz = arith.addi %xy, %z : i32
                %all = arith.addi %xyz, %terms : i32
                linalg.yield %all : i32
            }} -> {WORD}
            iree_tensor_ext.dispatch.tensor.store %3, %sum, {own} : {WORD} -> {write}
            return
          }}
        }}
      }}
      func.func @sequence({parameters}) -> ({buffers}) {{
        {"".join(steps)}
        return {", ".join(newest)} : {buffers}
      }}"""


def expected_words(sequences: int) -> list[int]:
    words = [0] * BUFFERS
    for _, i in itertools.product(range(sequences), range(STEPS)):
        words[(i + 2) % BUFFERS] = (sum(words) + i + OTHER_TERMS) % 2**32
    return words


def compile_sequence(target: tuple[str, ...], workgroups: int, path: Path) -> None:
    """Refuses a program that is not the 1,000 dispatches, recorded once and replayed."""
    phases = path.with_suffix(".phases")
    options = [*target, "--iree-opt-level=O3", f"--dump-compilation-phases-to={phases}"]
    path.write_bytes(iree.compiler.compile_str(mlir(workgroups), extra_args=options))
    (last_phase,) = phases.glob("*.vm.mlir")
    calls = collections.Counter(re.findall(r"vm\.call\S* @([\w.]+)", last_phase.read_text()))
    wanted = {
        "hal.command_buffer.dispatch": STEPS,
        "hal.command_buffer.execution_barrier": STEPS,
        "hal.command_buffer.copy_buffer": 0,
        "hal.device.queue.alloca": 0,
        "hal.device.queue.execute.indirect": 1,
        "__sequence_memoize_apply": 1,
    }
    if any(calls[name] != count for name, count in wanted.items()):
        sys.exit(f"IREE compiled something else: it should call {wanted}, and calls {dict(calls)}")


def time_iree(setting: Setting, workgroups: int, path: Path, seconds: float) -> float:
    spare_cores = peers.pin_to_one_core() if setting.one_core else set()
    iree.runtime.flags.parse_flags(*setting.flags)
    zeros = [np.zeros(workgroups * WORDS_PER_WORKGROUP, np.int32) for _ in range(BUFFERS)]
    program = peers.IreeProgram(path, setting.uri, zeros, spare_cores)
    median, calls = peers.time_calls(program.function("sequence"), seconds)
    for index, word in enumerate(expected_words(calls)):
        expected = np.zeros((workgroups, WORDS_PER_WORKGROUP), np.uint32)
        expected[:, 0] = word
        if program.read(index) != expected.tobytes():
            sys.exit("IREE gave a wrong result")
    return median


def compare(bench: Path, device: str, folder: Path, rounds: int, seconds: float) -> None:
    settings = SETTINGS[device]
    programs: dict[tuple[str, ...], Path] = {}
    for target in {setting.compiler_options for setting in settings.values()}:
        programs[target] = folder / f"{device}{len(programs)}.vmfb"
        compile_sequence(target, workgroups_on(device, bench), programs[target])

    shared = [f"--device={device}", f"--seconds={seconds}"]
    own, runs = [], collections.defaultdict(list)
    for _ in range(rounds):
        (row,) = peers.run_json(bench, *shared, "--rows=replay", "--no-baseline", "--json")
        own.append(row["halyard"])
        for name, setting in settings.items():
            one = ["--one", name, programs[setting.compiler_options]]
            runs[name].append(peers.run_json(sys.executable, __file__, bench, *shared, *one))

    medians = {name: statistics.median(times) for name, times in runs.items()}
    print(f"{device}: Halyard: {statistics.median(own):.1f} µs")
    for name, median in medians.items():
        print(f"{device}: IREE, {name}: {median:.1f} µs")
    print(
        f"{device}: Halyard over IREE's best: {statistics.median(own) / min(medians.values()):.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "bench", type=Path, help="the program halyard-bench, with halyard beside it"
    )
    parser.add_argument("--device", choices=SETTINGS, help="only this one")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each side")
    parser.add_argument("--seconds", type=float, default=0.25, help="for each turn")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rounds < 1 or not options.seconds > 0:
        parser.error("--rounds and --seconds must be positive")
    if not options.bench.is_file():
        parser.error(f"there is no file {options.bench}")
    if options.one:
        name, path = options.one
        setting = SETTINGS[options.device][name]
        workgroups = workgroups_on(options.device, options.bench)
        print(time_iree(setting, workgroups, Path(path), options.seconds))
        return
    with tempfile.TemporaryDirectory() as folder:
        for device in [options.device] if options.device else SETTINGS:
            compare(options.bench.resolve(), device, Path(folder), options.rounds, options.seconds)


if __name__ == "__main__":
    main()
