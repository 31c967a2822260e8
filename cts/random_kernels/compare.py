"""Compiles random kernels for each device, runs them, and compares with the host's baseline build.

Each kernel comes from a seed of its own. docs/cts.md is the manual.
"""

import argparse
import json
import os
import shlex
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from generator import Kernel, generate

FOLDER = Path(__file__).resolve().parent
KERNELS_IN_A_SOURCE = 50
TIMEOUT_SECONDS = 900


class Device(NamedTuple):
    name: str
    target: str  # For `halyard compile`.
    uri: str
    launcher: list[str]


class Failure(NamedTuple):
    stage: str
    message: str


# A kernel's results, or why it has none.
Outcome = bytes | Failure


def source_of(kernels: Sequence[Kernel]) -> str:
    return "\n".join(['#include "support.h"\n', *map(str, kernels)])


def signature_of(kernel: Kernel) -> str:
    return f"{kernel.name}:" + "".join("p" if "*" in each else "v" for each in kernel.parameters)


def describe(process: "subprocess.CompletedProcess[str]") -> str:
    """Keeps both ends of a long message: compilers give the cause first, and Python last."""
    lines = process.stderr.splitlines()
    if len(lines) > 20:
        lines[10:-10] = ["..."]
    return "\n".join([f"status {process.returncode}", *lines])


def difference(outcome: Outcome, expected: Outcome) -> Failure | None:
    if isinstance(outcome, Failure):
        return outcome
    if isinstance(expected, Failure) or outcome == expected:
        return None
    words = zip(struct.iter_unpack("<Q", outcome), struct.iter_unpack("<Q", expected), strict=True)
    wrong = [(index, got, due) for index, ((got,), (due,)) in enumerate(words) if got != due]
    index, got, due = wrong[0]
    first = f"word {index} of `out` is {got:#x}, not {due:#x}"
    return Failure("results", f"{first}; {len(wrong)} words differ")


@dataclass
class Tester:
    halyard: str
    python: str
    package: str  # The folder that has Halyard's Python package.

    def call(self, command: Sequence[str | Path]) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(
            ["timeout", str(TIMEOUT_SECONDS), *command],
            env=os.environ | {"PYTHONPATH": self.package},
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )

    def host_devices(self) -> list[Device]:
        """Returns a device for each of this processor's instruction sets, the baseline first."""
        script = "import halyard; print(*halyard.open_device('cpu').info().targets)"
        process = self.call([self.python, "-c", script])
        if process.returncode != 0:
            sys.exit(f"cannot open the CPU: {describe(process)}")
        return [Device(target, target, "cpu", []) for target in reversed(process.stdout.split())]

    def run(self, kernels: Sequence[Kernel], devices: Sequence[Device]) -> list[list[Outcome]]:
        """Returns each device's outcomes. The devices have one target, which is compiled once."""
        with tempfile.TemporaryDirectory() as folder:
            source, bundle = Path(folder, "kernels.cc"), Path(folder, "kernels.halyard")
            source.write_text(source_of(kernels))
            flags = ["-I", str(FOLDER), "--target", devices[0].target, "-j", "1"]
            compiled = self.call([self.halyard, "compile", source, "-o", bundle, *flags])
            if compiled.returncode != 0:
                return self.blame(kernels, devices, Failure("compiling", describe(compiled)))
            return [self.launch(kernels, device, bundle) for device in devices]

    def blame(
        self, kernels: Sequence[Kernel], devices: Sequence[Device], failure: Failure
    ) -> list[list[Outcome]]:
        """Finds the kernels that have failed a whole source, by halving it."""
        if len(kernels) == 1:
            return [[failure] for _ in devices]
        middle = len(kernels) // 2
        halves = self.run(kernels[:middle], devices), self.run(kernels[middle:], devices)
        return [first + second for first, second in zip(*halves, strict=True)]

    def launch(self, kernels: Sequence[Kernel], device: Device, bundle: Path) -> list[Outcome]:
        outcomes: list[Outcome] = []
        # A kernel that ends the process costs only its own results.
        while rest := kernels[len(outcomes) :]:
            program = [*device.launcher, self.python, str(FOLDER / "launch.py")]
            process = self.call([*program, device.uri, bundle, *map(signature_of, rest)])
            lines = process.stdout.splitlines()
            if "loaded" not in lines:
                failure = Failure("loading", describe(process))
                return outcomes + self.blame(rest, [device], failure)[0]
            results = [bytes.fromhex(line[8:]) for line in lines if line.startswith("results ")]
            if process.returncode != 0:
                outcomes += [*results[: len(rest) - 1], Failure("running", describe(process))]
            else:
                outcomes += results
        return outcomes

    def check(self, kernel: Kernel, reference: Device, device: Device) -> Failure | None:
        """Returns how the device fails one kernel, unless the reference fails it too."""
        expected = self.run([kernel], [reference])[0][0]
        if isinstance(expected, Failure):
            return expected if device == reference else None
        return difference(self.run([kernel], [device])[0][0], expected)

    def shrink(self, kernel: Kernel, reference: Device, device: Device, stage: str) -> None:
        """Reduces the kernel for as long as it fails at the same stage."""

        def still_fails() -> bool:
            failure = self.check(kernel, reference, device)
            return failure is not None and failure.stage == stage

        kernel.shrink(still_fails)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=FOLDER.parents[1] / "build", help="the build folder")
    add("--seed", type=int, default=1, help="the first kernel's seed")
    add("--count", type=int, default=1, help="how many kernels")
    add("--size", type=int, default=40, help="about how many operations a kernel has")
    add("--without", metavar="REGEX", help="leave out the grammar's forms that match")
    add("--device", action="append", metavar="NAME", help="only these; may be repeated")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="processes at a time")
    add("--shrink", action="store_true", help="reduce each kernel that fails, and print it")
    add("--print", action="store_true", help="print the source and run nothing")
    return parser.parse_args()


def main() -> int:
    options = parse()
    seeds = range(options.seed, options.seed + options.count)
    if options.print:
        print(source_of([generate(seed, options.size, options.without) for seed in seeds]))
        return 0

    settings = json.loads((options.build / "cts/random_kernels/settings.json").read_text())
    tester = Tester(settings["halyard"], settings["python"], settings["package"])
    reference, *devices = tester.host_devices()
    for name, target, uri, *launcher in settings["devices"]:
        devices.append(Device(name, target, uri, launcher))
    known = [device.name for device in (reference, *devices)]
    if unknown := set(options.device or ()) - set(known):
        sys.exit(f"{', '.join(unknown)} is none of this build's devices: {', '.join(known)}")
    devices = [reference, *(each for each in devices if each.name in (options.device or known))]
    groups = {each.target: [d for d in devices if d.target == each.target] for each in devices}

    def report(kernel: Kernel, device: Device, failure: Failure) -> None:
        again = [sys.argv[0], "--build", str(options.build), "--seed", str(kernel.seed)]
        again += ["--size", str(options.size), "--device", device.name, "--shrink"]
        again += ["--without", options.without] if options.without else []
        if options.shrink:
            kernel = generate(kernel.seed, options.size, options.without)
            tester.shrink(kernel, reference, device, failure.stage)
            failure = tester.check(kernel, reference, device) or failure
        print(f"{source_of([kernel])}\nSeed {kernel.seed} fails on {device.name}, in its")
        print(f"{failure.stage}: {failure.message}\nAlone: python3 {shlex.join(again)}\n")

    agreed: Counter[str] = Counter()
    with ThreadPoolExecutor(options.jobs) as pool:
        for start in range(0, len(seeds), KERNELS_IN_A_SOURCE):
            batch = seeds[start : start + KERNELS_IN_A_SOURCE]
            kernels = [generate(seed, options.size, options.without) for seed in batch]
            runs = [pool.submit(tester.run, kernels, group) for group in groups.values()]
            expected = runs[0].result()[0]
            for group, run in zip(groups.values(), runs, strict=True):
                for device, outcomes in zip(group, run.result(), strict=True):
                    for kernel, outcome, due in zip(kernels, outcomes, expected, strict=True):
                        if failure := difference(outcome, due):
                            report(kernel, device, failure)
                        else:
                            agreed[device.name] += outcome == due
            print(f"Seeds {seeds[0]} to {batch[-1]}: {dict(agreed)} agree", flush=True)
    return 0 if all(agreed[device.name] == len(seeds) for device in devices) else 1


if __name__ == "__main__":
    sys.exit(main())
