"""Paths and file objects as the bytes and descriptors that the library takes."""

import io
import os
from pathlib import Path


def contents(source: object) -> object:
    """All of a path or the rest of a file. Anything else is taken for the bytes themselves."""
    if isinstance(source, str | os.PathLike):
        return Path(os.fsdecode(source)).read_bytes()
    if isinstance(source, io.TextIOBase):
        raise TypeError("the file must be open in binary mode")
    return source.read() if hasattr(source, "read") else source


class Descriptor:
    """The descriptor of a path, of a file object, or of itself."""

    def __init__(self, file: object, writes: bool) -> None:
        self._opened = False
        self._created: Path | None = None
        if isinstance(file, int) and not isinstance(file, bool):
            if not 0 <= file < 2**31:
                raise ValueError(f"{file} is no file descriptor")
            self.number = file
        elif isinstance(file, str | os.PathLike):
            self.number = self._open(Path(os.fsdecode(file)), writes)
            self._opened = True
        else:
            self.number = _descriptor_of(file)

    def _open(self, path: Path, writes: bool) -> int:
        # Opening a pipe would otherwise block, only for the library to refuse it.
        flags = os.O_NONBLOCK | (os.O_WRONLY | os.O_CREAT if writes else os.O_RDONLY)
        if writes and not os.path.lexists(path):
            self._created = path
        return os.open(path, flags, 0o666)

    def close(self, *, refused: bool) -> None:
        if self._opened:
            os.close(self.number)
        if refused and self._created:
            self._created.unlink()


def _descriptor_of(file: object) -> int:
    # A gzip file and its kin have a descriptor too, but its bytes are not theirs.
    file = getattr(file, "file", file)  # NamedTemporaryFile wraps one.
    raw = getattr(file, "raw", file)
    if not isinstance(file, io.IOBase) or not isinstance(raw, io.FileIO):
        raise TypeError(
            "file must be a path, a descriptor or a plain file open in binary mode, "
            f"not {type(file).__name__}"
        )
    file.flush()
    return raw.fileno()
