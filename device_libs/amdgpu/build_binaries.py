"""Builds the builtin kernels of the amdgpu and hip drivers: one code object for each target."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import target_map

HERE = Path(__file__).resolve().parent
PINNED_VERSION = "22.1.8"  # Of the clang that made prebuilt/.
PINNED_CLANG = "clang-" + PINNED_VERSION.split(".")[0]
SKIPPED = 77  # The exit status by which a test says so.


def find_clang(folder: Path | None) -> str | None:
    if folder is None:
        return shutil.which(PINNED_CLANG)
    places = [folder / place for place in ("lib/llvm/bin", "llvm/bin", "bin")]
    return next(filter(None, (shutil.which(place / "clang") for place in places)), None)


def build(clang: str, target: str, folder: Path) -> None:
    output = folder / (target.replace(":", "_") + ".co")
    command = [
        clang,
        "--no-default-config",
        "--target=amdgcn-amd-amdhsa",
        f"-mcpu={target}",
        f"-mcode-object-version={target_map.processor_of(target).version}",
        "-nogpulib",
        "-nostdlib",
        "-ffreestanding",
        "-fno-exceptions",
        "-fno-rtti",
        "-fvisibility=hidden",
        "-std=c++20",
        "-O2",
        "-Wall",
        "-Wextra",
        f"-I{HERE.parent / 'internal'}",
        f"-Wl,--script={HERE / 'link.ld'}",
        "-Wl,--build-id=none",
        f"-o{output}",
        str(HERE / "kernels.cc"),
    ]
    if subprocess.run(command, check=False).returncode != 0:
        sys.exit(f"{clang} could not build the builtin kernels for {target}")


def contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob("*.co")}


def is_pinned(clang: str) -> bool:
    return subprocess.check_output([clang, "-dumpversion"], text=True).strip() == PINNED_VERSION


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output-dir", type=Path, default=HERE / "prebuilt")
    parser.add_argument("--targets", default="prebuilt", help="targets and families, with commas")
    parser.add_argument(
        "--rocm-path", type=Path, help=f"a ROCm or an LLVM folder; without it, {PINNED_CLANG}"
    )
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and fail if the folder would change"
    )
    options = parser.parse_args()
    try:
        targets = target_map.expand(options.targets)
    except ValueError as error:
        parser.error(str(error))
    if not targets:
        parser.error("--targets names no target")

    clang = find_clang(options.rocm_path)
    if options.check and not (clang and is_pinned(clang)):
        print(f"the binaries are not checked, since there is no clang {PINNED_VERSION}")
        sys.exit(SKIPPED)
    if not clang:
        sys.exit(f"there is no clang in {options.rocm_path or 'the path as ' + PINNED_CLANG}")

    # The folder changes only once every target has been built.
    with tempfile.TemporaryDirectory() as scratch:
        for target in targets:
            build(clang, target, Path(scratch))
        built = contents(Path(scratch))
    if options.check:
        changed = {name for name, _ in built.items() ^ contents(options.output_dir).items()}
        if changed:
            sys.exit(f"out of date in {options.output_dir}: {', '.join(sorted(changed))}")
        return
    options.output_dir.mkdir(parents=True, exist_ok=True)
    for name, image in built.items():
        (options.output_dir / name).write_bytes(image)


if __name__ == "__main__":
    main()
