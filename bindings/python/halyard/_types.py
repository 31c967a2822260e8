"""What the parameters of `halyard._core` take. Only type checkers read it."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, SupportsIndex, TypeAlias

if TYPE_CHECKING:
    from typing_extensions import Buffer as SupportsBuffer

    from halyard._core import Buffer, Point, Ref, Scalar, Tensor

    # NumPy's stubs declare the buffer protocol only from Python 3.12 on.
    class _NumPyObject(Protocol):
        @property
        def __array_interface__(self) -> Any: ...

    class _Readable(Protocol):
        def read(self) -> bytes: ...

    class _HasDescriptor(Protocol):
        def fileno(self) -> int: ...

    HostMemory: TypeAlias = SupportsBuffer | _NumPyObject | Buffer | Tensor
    RefLike: TypeAlias = Buffer | Tensor | Ref
    ScalarLike: TypeAlias = Scalar | _NumPyObject | ctypes._SimpleCData[Any]
    Constants: TypeAlias = (
        Mapping[int, ScalarLike | bool]
        | Mapping[str, ScalarLike | bool]
        | Mapping[int | str, ScalarLike | bool]
    )
    Extent: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
    Points: TypeAlias = Point | Sequence[Point]
    Source: TypeAlias = str | os.PathLike[str] | _Readable | HostMemory
    File: TypeAlias = str | os.PathLike[str] | int | _HasDescriptor
