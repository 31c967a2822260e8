"""What the forms of kernel in <halyard/kernel.h> need of LLVM, and plain C++ cannot ask for.

`prepare_for_gpu` and `allow_reordered_sums` take and give a module of textual IR.
"""

from __future__ import annotations

import re
from typing import NamedTuple

# A function's head, the symbol in that, its metadata and opening brace, and its body.
FUNCTION = re.compile(
    r'^(define [^@]*(@(?:"[^"]*"|[\w.$-]+)).*?)((?: !\w+ !\d+)* \{\n)((?:[^}\n].*\n|\n)*)\}',
    re.MULTILINE,
)
USED = re.compile(r"^(@llvm\.compiler\.used = .*global) \[\d+ x ptr\] \[(.*)\](.*)$", re.MULTILINE)

# The mangled names of the two functions in <halyard/kernel/gpu.h> and <halyard/kernel/host.h>.
FIX_WORKGROUP_SIZE = re.compile(
    r"@_ZN7halyard6kernel8internal16FixWorkgroupSizeILj(\d+)ELj(\d+)ELj(\d+)EE"
)
RUN_STRIDED = re.compile('@"?_ZN7halyard6kernel8internal10RunStrided')
# What `AwaitEarlierWork` is in IR and in PTX.
AWAIT_MARK = "// halyard: await earlier work"

STEP = re.compile(
    r"^  (?P<value>%\S+) = (?:tail )?(?P<opcode>fadd|fsub|phi|select|call)"
    r"(?P<tail>(?: \w+)*? (?:i1 \S+, )?(?P<type>float|double) "
    r"(?:@llvm\.(?P<function>fma|fmuladd|minnum|maxnum)\.f(?P<bits>\d+)\(|(?=[^@a-z]))"
    r"(?P<operands>.*))$",
    re.MULTILINE,
)
# The infinity that each search passes over, as LLVM writes it.
LIMITS = {"minnum": "0x7FF0000000000000", "maxnum": "0xFFF0000000000000"}
# A constant that is not NaN.
NUMBER = re.compile(r"-?\d\.\d+e.\d+|0x(?![7F]FF)\w+|0x[7F]FF0+")


def forget_uses(module: str, symbols: set[str]) -> str:
    """Takes symbols off the list of what must be kept, for which PTX would get prototypes."""

    def forget(used: re.Match[str]) -> str:
        kept = [item for item in used[2].split(", ") if item.removeprefix("ptr ") not in symbols]
        return f"{used[1]} [{len(kept)} x ptr] [{', '.join(kept)}]{used[3]}" if kept else ""

    return USED.sub(forget, module)


def declare_workgroup_sizes(module: str) -> str:
    """Makes each kernel of a fixed size require it. `module` is for a GPU, and is not optimized.

    The entries also stop being inline functions, so that two of one name are an error.
    """
    first_node = 1 + max(map(int, re.findall(r"^!(\d+) = ", module, re.MULTILINE)), default=0)
    nodes: list[str] = []
    annotations: list[str] = []
    entries: set[str] = set()

    def add_node(fields: str) -> str:
        name = f"!{first_node + len(nodes)}"
        nodes.append(f"{name} = !{{{fields}}}\n")
        return name

    def declare(function: re.Match[str]) -> str:
        head, symbol, brace, body = function.groups()
        if FIX_WORKGROUP_SIZE.match(symbol):
            body = re.sub(r"^  call void @llvm\.trap\(.*\n", "", body, flags=re.MULTILINE)
        elif size := FIX_WORKGROUP_SIZE.search(body):
            entries.add(symbol)
            head = re.sub(r" (linkonce_odr|comdat)(?= |$)", "", head)
            counts = [f"i32 {count}" for count in size.groups() if count != "0"]
            if counts and " amdgpu_kernel " in head:
                head += f" !reqd_work_group_size {add_node(', '.join(counts))}"
            elif counts:
                # From version 21 LLVM has an attribute for this, and converts the annotation.
                pairs = (
                    f'!"reqntid{axis}", {counts[i]}' for i, axis in enumerate("xyz"[: len(counts)])
                )
                annotations.append(add_node(f"ptr {symbol}, {', '.join(pairs)}"))
        return f"{head}{brace}{body}}}"

    module = forget_uses(FUNCTION.sub(declare, module), entries) + "".join(nodes)
    return module + (f"!nvvm.annotations = !{{{', '.join(annotations)}}}\n" if annotations else "")


def prepare_for_gpu(module: str) -> str:
    if AWAIT_MARK in module:
        # LLVM would move a load through a restrict pointer above the wait.
        module = module.replace(" noalias noundef", " noundef")
    return declare_workgroup_sizes(module)


class Step(NamedTuple):
    """An instruction that may pass on a running sum, minimum or maximum."""

    kind: str  # "sum", "minnum", "maxnum", or "choice" for a phi or a select.
    sources: list[str]  # The operands through which the running value may come.


def read_step(match: re.Match[str]) -> Step:
    opcode, function, operands = match["opcode"], match["function"], match["operands"]
    values = [operand.split()[-1] for operand in operands.split(")")[0].split(", ")]
    if opcode == "phi":
        return Step("choice", re.findall(r"\[ (.*?), ", operands))
    if opcode == "select":
        return Step("choice", values[:2])
    if function in LIMITS:
        return Step(function, values[:2])
    return Step("sum", values[2:3] if function else values[: 1 if opcode == "fsub" else 2])


def reach(edges: dict[str, list[str]], start: str) -> set[str]:
    """Gives the values that one or more edges lead to from `start`."""
    seen: set[str] = set()
    waiting = [start]
    while waiting:
        found = set(edges.get(waiting.pop(), ())) - seen
        seen |= found
        waiting += found
    return seen


def find_carried(steps: dict[str, Step]) -> set[str]:
    """Gives the values that come round a loop and enter their own instructions again."""
    sources = {value: step.sources for value, step in steps.items()}
    users: dict[str, list[str]] = {}
    for value, step in steps.items():
        for source in step.sources:
            users.setdefault(source, []).append(value)
    carried: set[str] = set()
    for value, step in steps.items():
        if step.kind == "choice" and value not in carried:
            carried |= reach(sources, value) & reach(users, value)
    return carried


def find_numbers(steps: dict[str, Step]) -> set[str]:
    """Gives values that cannot be NaN: constants, and the limits that start from them."""
    operands = {source for step in steps.values() for source in step.sources}
    numbers = {operand for operand in operands if NUMBER.fullmatch(operand)}
    numbers |= {value for value, step in steps.items() if step.kind != "sum"}

    def holds(step: Step) -> bool:
        known = (source in numbers for source in step.sources)
        return all(known) if step.kind == "choice" else any(known)

    while doubtful := {value for value in numbers & steps.keys() if not holds(steps[value])}:
        numbers -= doubtful
    return numbers


def reorder_reductions(body: str) -> str:
    """Marks the instructions of a function's sums, minimums and maximums."""
    steps = {match["value"]: read_step(match) for match in STEP.finditer(body)}
    carried, numbers = find_carried(steps), find_numbers(steps)

    def mark(match: re.Match[str]) -> str:
        value, kind = match["value"], steps[match["value"]].kind
        if kind == "choice" or value not in carried:
            return match[0]
        head, tail = match.string[match.start() : match.end("opcode")], match["tail"]
        if kind == "sum":
            # The vectorizer knows no `fma` as a sum. LLVM declares an intrinsic that is missing.
            return f"{head} reassoc{tail.replace('@llvm.fma.', '@llvm.fmuladd.')}"

        # A search for a limit is fast only if it meets no NaN, so each NaN is replaced beforehand.
        kept = [source for source in steps[value].sources if source in numbers]
        if len(kept) != 1:
            return match[0]
        (other,) = set(steps[value].sources) - set(kept)
        number, type_name = f"%number.{match.start()}", match["type"]
        call = f"{type_name} @llvm.{kind}.f{match['bits']}({type_name}"
        return (
            f"  {number} = call {call} {other}, {type_name} {LIMITS[kind]})\n"
            f"{head} nnan nsz {call} {kept[0]}, {type_name} {number}){tail.split(')', 1)[1]}"
        )

    return STEP.sub(mark, body)


def allow_reordered_sums(module: str) -> str:
    """Lets the vectorizer reorder the reductions in strided kernels, and no other arithmetic.

    `module` is for the host. Its calls have been inlined, and its loops not yet vectorized.
    """

    def allow(function: re.Match[str]) -> str:
        head, symbol, brace, body = function.groups()
        if not RUN_STRIDED.match(symbol):
            return function[0]
        return f"{head}{brace}{reorder_reductions(body)}}}"

    return FUNCTION.sub(allow, module)
