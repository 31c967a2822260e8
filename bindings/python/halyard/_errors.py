"""An exception for each status code, which is also the builtin that a program would catch."""

import traceback
from typing import ClassVar


class Error(Exception):
    """What every error of Halyard's is. `code` is the number of its `absl::StatusCode`."""

    code: ClassVar[int] = 2


class CancelledError(Error, RuntimeError):
    """Held work whose device was closed, or whose wait nothing can signal any more."""

    code = 1


class UnknownError(Error, RuntimeError):
    """A callback raised an exception that is not Halyard's. The message has its traceback."""

    code = 2


class InvalidArgumentError(Error, ValueError):
    """Misuse, or a damaged or foreign executable."""

    code = 3


class DeadlineExceededError(Error, TimeoutError):
    """A wait timed out."""

    code = 4


class NotFoundError(Error, LookupError):
    """No such kernel, global or plugin."""

    code = 5


class AlreadyExistsError(Error, RuntimeError):
    """A plugin's URI scheme is taken."""

    code = 6


class PermissionDeniedError(Error, PermissionError):
    """The system refused access."""

    code = 7


class ResourceExhaustedError(Error, MemoryError):
    """Out of memory, budget or disk space."""

    code = 8


class FailedPreconditionError(Error, RuntimeError):
    """Use after `free`, `close` or a fork, or a one-shot command buffer's second execution."""

    code = 9


class AbortedError(Error, RuntimeError):
    """Work was given up."""

    code = 10


class OutOfRangeError(Error, ValueError):
    """Out of bounds, past the end of a file, or past one of the device's limits."""

    code = 11


class UnimplementedError(Error, NotImplementedError):
    """The device lacks a capability."""

    code = 12


class InternalError(Error, RuntimeError):
    """A vendor's library failed in a way that no other code describes."""

    code = 13


class UnavailableError(Error, RuntimeError):
    """No such library or device."""

    code = 14


class DataLossError(Error, RuntimeError):
    """The device is lost."""

    code = 15


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def from_status(code: int, message: str) -> Error:
    return _BY_CODE.get(code, UnknownError)(message)


def to_status(exception: BaseException) -> tuple[int, bytes]:
    """A status is only text, since it may be destroyed where no thread can ask for the GIL."""
    if isinstance(exception, Error):
        code, message = exception.code, str(exception)
    else:
        code, message = UnknownError.code, "".join(traceback.format_exception(exception)).rstrip()
    return code, message.encode(errors="backslashreplace")
