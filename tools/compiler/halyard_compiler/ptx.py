"""Rewrites two things in clang's PTX that NVIDIA's compiler gets wrong, as of CUDA 13.0."""

from __future__ import annotations

import re

STORE = re.compile(
    r"^(?P<head>\t(?:@!?%p\d+ )?st[\w.:]*\.[bu](?P<bits>8|16|32) \t\[[^\]]*\], )(?P<values>.*);$",
    re.MULTILINE,
)
REGISTER = re.compile(r"%(rs|r|rd)\d+")
REGISTER_BITS = {"rs": 16, "r": 32, "rd": 64}
SIGN_CHANGE = re.compile(r"^\t(neg|abs)\.s16 \t(%rs\d+), (%rs\d+);$", re.MULTILINE)


def narrow_stored_registers(store: re.Match[str]) -> str:
    """Converts each register that is wider than the store.

    Otherwise ptxas stores the value of a float that has been computed there, and not its low bits.
    """
    bits = int(store["bits"])
    steps: list[str] = []

    def narrow(register: re.Match[str]) -> str:
        width, name = REGISTER_BITS[register[1]], f"%narrow{len(steps)}"
        if width <= bits:
            return register[0]
        steps.append(f".reg .b{max(bits, 16)} {name}; cvt.u{bits}.u{width} {name}, {register[0]};")
        return name

    values = REGISTER.sub(narrow, store["values"])
    return f"\t{{ {' '.join(steps)}\n{store['head']}{values}; }}" if steps else store[0]


def wrap_sign_change(change: re.Match[str]) -> str:
    """Works in 32 bits, since ptxas makes 32,768 of a 16-bit -32,768 that is widened later."""
    opcode, result, operand = change.groups()
    return (
        f"\t{{ .reg .b32 %wide; cvt.s32.s16 %wide, {operand}; {opcode}.s32 %wide, %wide; "
        f"cvt.u16.u32 {result}, %wide; }}"
    )


def correct(module: bytes) -> bytes:
    text = STORE.sub(narrow_stored_registers, module.decode())
    return SIGN_CHANGE.sub(wrap_sign_change, text).encode()
