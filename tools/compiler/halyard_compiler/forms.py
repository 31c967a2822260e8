"""What the forms of kernel in <halyard/kernel.h> need of LLVM, and plain C++ cannot ask for.

Both functions take and give a module of textual IR. A kernel is right without them.
"""

from __future__ import annotations

import re

# A function's head, the symbol in that, its metadata and opening brace, and its body.
FUNCTION = re.compile(
    r'^(define [^@]*(@(?:"[^"]*"|[\w.$-]+)).*?)((?: !\w+ !\d+)* \{\n)((?:[^}\n].*\n|\n)*)\}',
    re.MULTILINE,
)
USED = re.compile(r"^(@llvm\.compiler\.used = .*global) \[\d+ x ptr\] \[(.*)\](.*)$", re.MULTILINE)
VALUE = re.compile(r'%(?:"[^"]*"|[\w.$-]+)')

# The mangled names of the two functions in <halyard/kernel/gpu.h> and <halyard/kernel/host.h>.
FIX_WORKGROUP_SIZE = re.compile(
    r"@_ZN7halyard6kernel8internal16FixWorkgroupSizeILj(\d+)ELj(\d+)ELj(\d+)EE"
)
RUN_STRIDED = re.compile('@"?_ZN7halyard6kernel8internal10RunStrided')

# An instruction that may pass a running sum on. Its flags go after the second group.
STEP = re.compile(
    rf"^(  ({VALUE.pattern}) = (?:tail )?(fadd|fsub|phi|select|call))((?: \w+)* "
    r"(?:i1 \S+, )?(?:float|double) (?:@llvm\.(?:fma|fmuladd)\.f\d+\(|(?!@)).*)$",
    re.MULTILINE,
)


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


def addends(opcode: str, operands: str) -> list[str]:
    """Gives the operands through which a running sum may enter an instruction."""
    if opcode == "fsub":
        operands = operands.split(",")[0]
    elif opcode == "call":
        operands = operands.split(", ")[2]
    return VALUE.findall(operands)


def reorder_sums(body: str) -> str:
    """Marks the additions of a function whose results come round a loop and are added to again."""
    sources = {step[2]: addends(step[3], step[4]) for step in STEP.finditer(body)}

    def is_carried(value: str) -> bool:
        seen: set[str] = set()
        waiting = [value]
        while waiting and value not in seen:
            found = set(sources.get(waiting.pop(), ())) - seen
            seen |= found
            waiting += found
        return value in seen

    def mark(step: re.Match[str]) -> str:
        if step[3] in ("phi", "select") or not is_carried(step[2]):
            return step[0]
        # The vectorizer knows only `fmuladd` as a sum. LLVM declares an intrinsic that is missing.
        return f"{step[1]} reassoc{step[4].replace('@llvm.fma.', '@llvm.fmuladd.')}"

    return STEP.sub(mark, body)


def allow_reordered_sums(module: str) -> str:
    """Lets the vectorizer reorder the sums of strided kernels' loops, and no other arithmetic.

    `module` is for the host. Its calls have been inlined, and its loops not yet vectorized.
    """

    def allow(function: re.Match[str]) -> str:
        head, symbol, brace, body = function.groups()
        if not RUN_STRIDED.match(symbol):
            return function[0]
        return f"{head}{brace}{reorder_sums(body)}}}"

    return FUNCTION.sub(allow, module)
