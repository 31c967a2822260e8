"""Runs halyard-cts on a device that executes nothing, where most cases see wrong results.

Fails only if the suite does not reach its end, or if a call that should succeed gives an error.
"""

import re
import subprocess
import sys

END = re.compile(r"^\[=+\] [1-9]\d* tests? from \d+ test suites? ran\.", re.MULTILINE)
# What `Must` prints, in support/check.cc.
ERROR = re.compile(r"^unexpected [A-Z_]+: .*", re.MULTILINE)


def main() -> int:
    run = subprocess.run(
        sys.argv[1:], stdout=subprocess.PIPE, text=True, errors="replace", check=False
    )
    print(run.stdout, end="", flush=True)
    problems = ERROR.findall(run.stdout)
    if run.returncode not in (0, 1) or not END.search(run.stdout):
        problems.append(f"the suite stopped early, with status {run.returncode}")
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
