"""The program behind `halyard compile` and, after `--cmake`, behind halyard_add_kernels()."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # Python's isolated mode leaves a program's own folder off the path.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    if sys.argv[1:2] == ["--cmake"]:
        from halyard_compiler import cmake

        sys.exit(cmake.main(sys.argv[2:]))
    from halyard_compiler import command

    sys.exit(command.main(sys.argv[1:]))
