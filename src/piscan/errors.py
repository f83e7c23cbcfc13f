"""The errors that users see, each as one line."""


class PiscanError(Exception):
    """Bad data or failed I/O. The message names the file, the place and, if known, the fix."""


class UsageError(PiscanError, ValueError):
    """Options or arguments that make no sense, alone or together."""
