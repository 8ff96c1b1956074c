"""Mistakes that a user can fix. Each message names the place, the cause and the remedy."""

from collections.abc import Callable

Warn = Callable[[str], None]  # takes the message for a mistake that does not stop the work


class RouterError(Exception):
    """Base of every error that is the input's fault, not the program's."""


class InputError(RouterError):
    """A log, capability file, rules file or option cannot be used."""


class BundleError(RouterError):
    """A bundle is missing, damaged or of a newer format."""


class RequestError(RouterError, ValueError):
    """A routing request is malformed."""


def cause_of(error: Exception) -> str:
    """Return a library's complaint, short enough to quote in one of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]
