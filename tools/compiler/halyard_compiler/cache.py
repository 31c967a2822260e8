"""A folder of results, which any number of processes may share.

An entry is a file that is named by its key and appears whole or not at all. One that is missing or
damaged, or a folder that cannot be written, only costs time.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import struct
import zlib
from pathlib import Path

from . import bundle
from .errors import UsageError

VERSION = 1  # Of what entries hold. It is a part of each key.
DEFAULT_LIMIT_MB = 512
SHARDS = 16  # One for each first digit of a key, so that trimming reads few names.
# Only such files are removed, since the user may have named a folder that has others too.
SUFFIX = ".halyard-cache"

Entry = dict[str, bytes]


def key_of(*parts: object) -> str:
    """Hashes strings, bytes, numbers and None, and lists and tuples of them."""
    return hashlib.sha256(ascii((VERSION, parts)).encode()).hexdigest()


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{os.urandom(8).hex()}{SUFFIX}")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Cache:
    def __init__(self, folder: Path | None, limit_bytes: int = 0) -> None:
        """Without a folder, the cache keeps nothing."""
        self._folder = folder
        self._limit_bytes = limit_bytes

    @staticmethod
    def from_environment() -> Cache:
        limit = os.environ.get("HALYARD_KERNEL_CACHE_MB") or str(DEFAULT_LIMIT_MB)
        if not limit.isdecimal():
            raise UsageError(f"HALYARD_KERNEL_CACHE_MB takes a whole number, not '{limit}'")
        folder = os.environ.get("HALYARD_KERNEL_CACHE")
        if not folder and (caches := os.environ.get("XDG_CACHE_HOME")):
            folder = f"{caches}/halyard/kernels"
        if not folder and (home := os.environ.get("HOME")):
            folder = f"{home}/.cache/halyard/kernels"
        return Cache(Path(folder) if folder and int(limit) else None, int(limit) * 10**6)

    def load(self, key: str) -> Entry | None:
        if self._folder is None:
            return None
        path = self._folder / key[0] / (key + SUFFIX)
        try:
            data = path.read_bytes()
            entry = bundle.unpack(data) if data.startswith(bundle.COMPRESSED_MAGIC) else None
        except (OSError, struct.error, zlib.error):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return entry

    def store(self, key: str, entry: Entry) -> None:
        if self._folder is None:
            return
        shard = self._folder / key[0]
        with contextlib.suppress(OSError):
            shard.mkdir(parents=True, exist_ok=True)
            data = bundle.compress(bundle.pack(entry), zlib.Z_BEST_SPEED)
            write_atomically(shard / (key + SUFFIX), data)
            self._trim(shard)

    def _trim(self, shard: Path) -> None:
        """Removes the entries that were used longest ago, until the shard is within its share."""
        files = []
        for file in os.scandir(shard):
            if file.name.endswith(SUFFIX):
                with contextlib.suppress(FileNotFoundError):
                    status = file.stat()
                    files.append((status.st_mtime_ns, status.st_size, file.path))
        excess_bytes = sum(size for _, size, _ in files) - self._limit_bytes // SHARDS
        for _, size_bytes, path in sorted(files):
            if excess_bytes <= 0:
                break
            Path(path).unlink(missing_ok=True)
            excess_bytes -= size_bytes
