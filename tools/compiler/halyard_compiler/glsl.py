"""Makes what glslc writes fit for a bundle."""

import struct

SPIRV_HEADER_BYTES = 20
OP_ENTRY_POINT = 15
OP_TYPE_ARRAY = 28
OP_TYPE_POINTER = 32
OP_TYPE_FORWARD_POINTER = 39
OP_LOAD = 61
OP_STORE = 62
OP_ACCESS_CHAIN = 65
PHYSICAL_STORAGE_BUFFER = 5349
MEMORY_ACCESS_ALIGNED = 2
ADDRESS_BYTES = 8


def rename_entry_point(module: bytes, name: str) -> bytes:
    """Gives the module's entry point, which GLSL must call `main`, the kernel's name."""
    start = SPIRV_HEADER_BYTES
    while True:
        opcode, word_count = struct.unpack_from("<HH", module, start)
        end = start + 4 * word_count
        if opcode == OP_ENTRY_POINT:
            break
        start = end
    name_start = start + 12
    name_end = (module.index(0, name_start) // 4 + 1) * 4
    text = name.encode()
    text += bytes(4 - len(text) % 4)
    operands = module[start + 4 : name_start] + text + module[name_end:end]
    head = struct.pack("<HH", OP_ENTRY_POINT, 1 + len(operands) // 4)
    return module[:start] + head + operands + module[end:]


def correct_alignments(module: bytes) -> bytes:
    """Corrects two kinds of alignment that glslang claims wrongly, and that validators refuse.

    An access of an address gets the alignment of what the address points to, which may be under 8.
    The store of a `++` or a `--` ignores the declared alignment, and may even get 0.
    """
    words = memoryview(bytearray(module)).cast("I")
    address_types: set[int] = set()  # With the arrays of them.
    address_pointer_types: set[int] = set()
    address_pointers: set[int] = set()
    claims: dict[int, int] = {}  # Of the first access through each pointer.
    start = SPIRV_HEADER_BYTES // 4
    while start < len(words):
        word_count, opcode = divmod(words[start], 1 << 16)
        operands = words[start + 1 : start + word_count]
        start += max(word_count, 1)
        if opcode == OP_TYPE_POINTER:
            if operands[1] == PHYSICAL_STORAGE_BUFFER:
                address_types.add(operands[0])
            if operands[2] in address_types:
                address_pointer_types.add(operands[0])
        elif opcode == OP_TYPE_FORWARD_POINTER or (
            opcode == OP_TYPE_ARRAY and operands[1] in address_types
        ):
            address_types.add(operands[0])
        elif opcode == OP_ACCESS_CHAIN and operands[0] in address_pointer_types:
            address_pointers.add(operands[1])
        elif opcode in (OP_LOAD, OP_STORE):
            pointer, access = (
                (operands[2], operands[3:]) if opcode == OP_LOAD else (operands[0], operands[2:])
            )
            if access and access[0] & MEMORY_ACCESS_ALIGNED:
                least = ADDRESS_BYTES if pointer in address_pointers else 0
                access[1] = claims.setdefault(pointer, max(access[1], least))
    return words.tobytes()
