"""Packs compiled kernels into a clang offload bundle, for halyard_add_kernels()."""

import argparse
import hashlib
import struct
import zlib
from pathlib import Path

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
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
EMBEDDED_LINE_BYTES = 24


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


def pack(entries: dict[str, bytes]) -> bytes:
    """Lays out a plain bundle of the images under their identifiers."""
    table = MAGIC + struct.pack("<Q", len(entries))
    offset = len(table) + sum(24 + len(identifier.encode()) for identifier in entries)
    for identifier, image in entries.items():
        text = identifier.encode()
        table += struct.pack("<QQQ", offset, len(image), len(text)) + text
        offset += len(image)
    return table + b"".join(entries.values())


def compress(bundle: bytes) -> bytes:
    """Wraps a bundle in version 2 of the compressed form, whose checksum reveals any damage."""
    header = struct.Struct("<4sHHII8s")
    body = zlib.compress(bundle)
    digest = hashlib.md5(bundle, usedforsecurity=False).digest()
    return header.pack(b"CCOB", 2, 0, header.size + len(body), len(bundle), digest[:8]) + body


def embed(function: str, data: bytes) -> str:
    """Writes a C++ source whose one function gives the data."""
    lines = "\n".join(
        ",".join(map(str, data[start : start + EMBEDDED_LINE_BYTES])) + ","
        for start in range(0, len(data), EMBEDDED_LINE_BYTES)
    )
    return (
        f'#include "{function}.h"\n'
        f"static const unsigned char kData[] = {{\n{lines}\n}};\n"
        f"std::span<const std::byte> {function}() {{ return std::as_bytes(std::span(kData)); }}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--host", nargs=2, metavar=("PROCESSOR", "FILE"))
    parser.add_argument("--spirv", nargs=2, metavar=("KERNEL", "FILE"), action="append", default=[])
    parser.add_argument("--ptx", nargs=2, metavar=("TARGET", "FILE"), action="append", default=[])
    parser.add_argument("--amd", nargs=2, metavar=("TARGET", "FILE"), action="append", default=[])
    parser.add_argument("--embed", nargs=2, metavar=("FUNCTION", "SOURCE"))
    options = parser.parse_args()

    entries: dict[str, bytes] = {}
    if options.host:
        processor, path = options.host
        entries[f"host-{processor}-unknown-linux-gnu-"] = Path(path).read_bytes()
    for kernel, path in options.spirv:
        module = correct_alignments(rename_entry_point(Path(path).read_bytes(), kernel))
        entries[f"hip-spirv-unknown-vulkan1.2--{kernel}"] = module
    for target, path in options.ptx:
        entries[f"hip-nvptx64-nvidia-cuda--{target}"] = Path(path).read_bytes()
    for target, path in options.amd:
        entries[f"hipv4-amdgcn-amd-amdhsa--{target}"] = Path(path).read_bytes()

    bundle = compress(pack(entries))
    options.output.write_bytes(bundle)
    if options.embed:
        function, source = options.embed
        Path(source).write_text(embed(function, bundle))


if __name__ == "__main__":
    main()
