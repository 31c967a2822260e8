"""Measures the backend against one of ggml's own, with the host's llama-bench.

The two take turns on the same file with the same threads. Each figure is the median of the rounds,
and so is each ratio, which is above 1 where Halyard is better. What follows -- goes to llama-bench.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import convert
import hub
import random_model
from model_file import TYPES

# llama-bench's flags for each test. All but `host` give tokens a second.
TESTS = {
    "decode": "-p 0 -n 128",
    "prefill": "-p 512 -n 0",
    "batch-8": "-p 128 -n 0 -b 8 -ub 8",
    "decode-4096": "-p 0 -n 64 -d 4096",
    "prefill-4096": "-p 512 -n 0 -d 4096",
    "host": "-p 0 -n 32",
}
HOST_TOKENS = 32

# Besides the default model: an architecture and a size of random_model.py.
RANDOM_MODELS = {"1b": ("llama", "1b"), "moe": ("qwen3moe", "600m-a100m")}


@dataclass(frozen=True)
class Side:
    name: str
    program: Path
    device: str
    variables: dict[str, str]

    def start(self, flags: list[str]) -> subprocess.Popen[str]:
        inherited = dict(os.environ)
        inherited.pop("GGML_BACKEND_PATH", None)
        return subprocess.Popen(
            [self.program, "-dev", self.device, "-fa", "1", "-o", "jsonl", "--progress", *flags],
            env=inherited | self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


def main_thread_us(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1000


def measure(side: Side, test: str, flags: list[str]) -> float:
    """Returns tokens a second, or for `host` the main thread's processor time for a token in µs."""
    # The first repetition still records graphs, and no line of progress marks the last one's end.
    repetitions = "3" if test == "host" else "2"
    starts_us, lines = [], []
    with side.start([*TESTS[test].split(), "-r", repetitions, *flags]) as process:
        for line in process.stdout or ():
            lines.append(line)
            if ": generation run" in line:
                starts_us.append(main_thread_us(process.pid))
    results = [json.loads(line) for line in lines if line.startswith("{")]
    if process.returncode != 0 or len(results) != 1:
        errors = "".join(line for line in lines if line.startswith("halyard:") or "error" in line)
        sys.exit(f"{errors}halyard: llama-bench gave no single result on {side.name}")
    if test == "host":
        return (starts_us[-1] - starts_us[-2]) / HOST_TOKENS
    return float(max(results[0]["samples_ts"]))


def find_model(name: str, host: Path) -> Path:
    """Returns the file, or makes one such as `1b-q4_k_m` in the cache folder."""
    if Path(name).is_file():
        return Path(name)
    model, _, weights = name.partition("-")
    if model != "default" and model not in RANDOM_MODELS:
        sys.exit(f"halyard: {name} is neither a file nor a name such as default-q4_0 or 1b-q4_k_m")
    if model == "default" and weights in TYPES:
        return convert.default_model(weights)
    path = hub.cache_folder() / f"benchmark-{name}.gguf"
    if path.exists():
        return path
    print(f"halyard: making {path}", file=sys.stderr)
    if weights == "f16":
        architecture, size = RANDOM_MODELS[model]
        random_model.write(architecture, path, weights, size)
    else:
        partial = path.with_suffix(".partial")
        source = find_model(f"{model}-f16", host)
        quantize = [str(word) for word in (host / "bin/llama-quantize", source, partial, weights)]
        if subprocess.run(quantize, capture_output=True).returncode != 0:
            sys.exit(f"halyard: llama-quantize cannot make the type '{weights}'")
        partial.replace(path)
    return path


def find_rival(against: str, host: Path) -> Side:
    program = host / "bin/llama-bench"
    if against == "cpu":
        return Side("ggml-cpu", program, "none", {})
    if against == "vulkan":
        variables = {
            "GGML_BACKEND_PATH": str(next(host.glob("usr/lib/*/ggml/libggml-vulkan.so"))),
            # Without this it passes over lavapipe.
            "GGML_VK_VISIBLE_DEVICES": os.environ.get("GGML_VK_VISIBLE_DEVICES", "0"),
        }
        return Side("ggml-vulkan", program, "Vulkan0", variables)
    if not Path(against).is_file():
        sys.exit(
            f"halyard: --against takes cpu, vulkan or the path of a llama-bench, not {against}"
        )
    return Side("other", Path(against).absolute(), "auto", {})


def summary(test: str, rounds: list[tuple[float, float]]) -> str:
    """Returns the cells of a row after the model's, given our figure and the rival's by round."""
    ratios = [theirs / ours if test == "host" else ours / theirs for ours, theirs in rounds]
    ours, theirs = (statistics.median(figures) for figures in zip(*rounds, strict=True))
    return (
        f"{'host, µs' if test == 'host' else test} | {ours:.1f} | {theirs:.1f} | "
        f"{statistics.median(ratios):.2f} | {min(ratios):.2f} to {max(ratios):.2f}"
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("build_tools/llama_bench", description=__doc__)
    parser.add_argument("--host", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--backend", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--device", default="cpu", metavar="URI", help="Halyard's device (cpu)")
    parser.add_argument(
        "--against",
        default="cpu",
        help="the host's backend `cpu` or `vulkan`, or another build's llama-bench (cpu)",
    )
    parser.add_argument(
        "--models",
        nargs="+",
        default=["default-q4_0"],
        help="files, or `default`, `1b` or `moe` with a type, as in 1b-q4_k_m (default-q4_0)",
    )
    rates = [test for test in TESTS if test != "host"]
    parser.add_argument("--tests", nargs="+", choices=TESTS, default=rates, help="(all but host)")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="(all)")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), metavar="N", default=3)
    parser.add_argument("flags", nargs="*", help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    variables = {"GGML_BACKEND_PATH": options.backend, "GGML_HALYARD_DEVICES": options.device}
    ours = Side("Halyard", options.host / "bin/llama-bench", "HALYARD0", variables)
    rival = find_rival(options.against, options.host)
    models = {name: find_model(name, options.host) for name in options.models}
    print(f"| Model | Test | Halyard on {options.device} | {rival.name} | Ratio | Range |")
    print("|---|---|--:|--:|--:|--:|")
    for name, model in models.items():
        for test in options.tests:
            flags = ["-m", str(model), "-t", str(options.threads), *options.flags]
            rounds = [
                (measure(ours, test, flags), measure(rival, test, flags))
                for _ in range(options.rounds)
            ]
            print(f"| {Path(name).name} | {summary(test, rounds)} |", flush=True)


if __name__ == "__main__":
    main()
