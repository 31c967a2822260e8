"""Writes and reads clang's offload bundles."""

import hashlib
import struct
import zlib

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED_MAGIC = b"CCOB"
COMPRESSED_HEADER = struct.Struct("<4sHHII8s")
ENTRY = struct.Struct("<QQQ")
EMBEDDED_LINE_BYTES = 32


def pack(entries: dict[str, bytes]) -> bytes:
    """Lays out a plain bundle of the images under their identifiers."""
    table = MAGIC + struct.pack("<Q", len(entries))
    offset = len(table) + sum(ENTRY.size + len(identifier.encode()) for identifier in entries)
    for identifier, image in entries.items():
        text = identifier.encode()
        table += ENTRY.pack(offset, len(image), len(text)) + text
        offset += len(image)
    return table + b"".join(entries.values())


def compress(bundle: bytes, level: int = zlib.Z_DEFAULT_COMPRESSION) -> bytes:
    """Wraps a bundle in version 2 of the compressed form, whose checksum reveals any damage."""
    body = zlib.compress(bundle, level)
    digest = hashlib.md5(bundle, usedforsecurity=False).digest()
    size = COMPRESSED_HEADER.size + len(body)
    return COMPRESSED_HEADER.pack(COMPRESSED_MAGIC, 2, 0, size, len(bundle), digest[:8]) + body


def unpack(bundle: bytes) -> dict[str, bytes]:
    """Gives the entries of a bundle that `pack` has made, whether or not it was then compressed."""
    if bundle.startswith(COMPRESSED_MAGIC):
        bundle = zlib.decompress(bundle[COMPRESSED_HEADER.size :])
    entries = {}
    position = len(MAGIC) + 8
    for _ in range(*struct.unpack_from("<Q", bundle, len(MAGIC))):
        offset, size, name_size = ENTRY.unpack_from(bundle, position)
        position += ENTRY.size + name_size
        entries[bundle[position - name_size : position].decode()] = bundle[offset : offset + size]
    return entries


def embed(function: str, data: bytes) -> str:
    """Writes a C++ source whose one function gives the data."""
    # Compilers read a string many times faster than a list of numbers.
    lines = "\n".join(
        '"\\x' + data[start : start + EMBEDDED_LINE_BYTES].hex(" ").replace(" ", "\\x") + '"'
        for start in range(0, len(data), EMBEDDED_LINE_BYTES)
    )
    return (
        f'#include "{function}.h"\n'
        '#pragma GCC diagnostic ignored "-Woverlength-strings"\n'
        f"static const char kData[] =\n{lines};\n"
        f"std::span<const std::byte> {function}() {{\n"
        "  return std::as_bytes(std::span(kData, sizeof(kData) - 1));\n"
        "}\n"
    )
