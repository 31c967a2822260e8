"""The ways in which compiling fails. Each message is complete, and meant for the user."""


class CompileError(Exception):
    """A tool is missing, or has refused its input."""


class UsageError(CompileError):
    """The request itself is wrong."""
