"""Finds the kernels that NVIDIA's GPUs may start before earlier work has ended.

In PTX, `AwaitEarlierWork` is a comment, which the cuda driver turns into instructions on a GPU that
has them. The driver overlaps only the kernels that a record at the end of the module names.
"""

from __future__ import annotations

import re

from .forms import AWAIT_MARK

RECORD = "// halyard: awaits on every path: "

ENTRY = re.compile(r"^(?:\.\w+ )?\.entry ([\w$]+)[^{;]*\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
STATEMENT = re.compile(rf"{AWAIT_MARK}|//.*|[\w$]+:(?=\s)|[@\w.][^;]*;")
BRANCH = re.compile(r"(@\S+\s+)?bra(?:\.uni)?\s+([\w$]+);")
# These end a thread, hide where it goes, or write memory that other work can see.
TOO_EARLY = re.compile(
    r"(?:@\S+\s+)?(?:ret|exit|call|brx|sust|sured|multimem|cp\.reduce|cp\.async\.bulk"
    r"|(?:st|atom|red|wmma\.store)(?![\w.:]*\.(?:shared|local|param)))\b"
)


def awaits_on_every_path(body: str) -> bool:
    statements = STATEMENT.findall(body)
    labels = {text[:-1]: index for index, text in enumerate(statements) if text.endswith(":")}
    seen: set[int] = set()
    waiting = [0]
    while waiting:
        index = waiting.pop()
        if index in seen:
            continue
        seen.add(index)
        if index == len(statements) or TOO_EARLY.match(statements[index]):
            return False
        if branch := BRANCH.fullmatch(statements[index]):
            waiting += [labels[branch[2]], *([index + 1] if branch[1] else [])]
        elif statements[index] not in (AWAIT_MARK, "trap;"):
            waiting.append(index + 1)
    return True


def record(module: bytes) -> bytes:
    entries = ENTRY.findall(module.decode())
    names = [name for name, body in entries if AWAIT_MARK in body and awaits_on_every_path(body)]
    return module + "".join(f"{RECORD}{name}\n" for name in names).encode()
