"""The ways in which compiling fails. Each message is complete, and meant for the user."""


class CompileError(Exception):
    """A tool is missing, or has failed."""


class RefusalError(CompileError):
    """A tool has found fault with its input, and has neither crashed nor been killed."""


class UsageError(CompileError):
    """The request itself is wrong."""
