"""Runs clang-tidy on a finished build, passing over what was clean before with the same inputs."""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Unit:
    """A translation unit, which in a unity build includes several sources."""

    source: Path
    command: str
    inputs: frozenset[Path]


@functools.cache
def resolve(path: Path) -> Path:
    return path.resolve()


@functools.cache
def digest(path: Path) -> str:
    """Hashes a file's content, apart from where the checkout is."""
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).hexdigest()


def read_units(build: Path) -> list[Unit]:
    """Lists the C++ units that were compiled, with every file that each one read."""
    listing = subprocess.run(
        ["ninja", "-C", build, "-t", "deps"], check=True, capture_output=True, text=True
    ).stdout
    inputs: dict[str, frozenset[Path]] = {}
    for record in listing.strip().split("\n\n"):
        head, *lines = record.splitlines()
        inputs[head.split(": #deps")[0]] = frozenset(resolve(build / x.strip()) for x in lines)

    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        output = words[words.index("-o") + 1]
        source = Path(entry["file"])
        if output in inputs and source.suffix != ".c":
            units[source] = Unit(source, entry["command"], inputs[output])
    return list(units.values())


def check(unit: Unit, tool: list[str], settings: str, cache: Path) -> bool:
    parts = [settings, unit.command.replace(str(ROOT), ""), *sorted(map(digest, unit.inputs))]
    stamp = cache / hashlib.sha256("\n".join(parts).encode()).hexdigest()
    if stamp.exists():
        return True
    result = subprocess.run([*tool, unit.source], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clang-tidy", required=True)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("sources", type=Path, nargs="+", help="the files that are to be covered")
    options = parser.parse_args()

    sources = set(map(resolve, options.sources))
    units = [unit for unit in read_units(options.build) if unit.inputs & sources]
    # For a file that this build leaves out, clang-tidy borrows the flags of a neighbour.
    for source in sources.difference(*(unit.inputs for unit in units)):
        units.append(Unit(source, "", frozenset([source])))

    config = ROOT / ".clang-tidy"
    tool = [options.clang_tidy, "--quiet", f"-p={options.build}", f"--config-file={config}"]
    settings = options.clang_tidy + digest(config)
    options.cache.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: check(unit, tool, settings, options.cache), units))
    print(f"clang-tidy: {sum(results)} of {len(units)} translation units are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
