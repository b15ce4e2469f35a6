"""These exceptions report errors that a user can put right.

The command line prints their message and exits with status 2.
"""

from collections.abc import Sequence


class ReviewrecError(Exception):
    """This is the base class of every error whose message names a cause and a remedy."""


class DataError(ReviewrecError, ValueError):
    """A file or table cannot be read, or lacks what the job needs."""


class SettingsError(ReviewrecError, ValueError):
    """A setting or an argument is unknown or out of range."""


class Ambiguous(DataError):
    """An input can be read in several ways. ``readings`` holds the command-line options that choose each."""

    def __init__(self, message: str, readings: Sequence[Sequence[str]] = ()) -> None:
        super().__init__(message)
        self.readings = readings


class ConfirmationNeeded(DataError):
    """An export looks like the wrong one, and nothing was changed. ``reason`` says why."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.reason} Nothing was changed. To go ahead, add --yes (in Python, confirm=True)."


class TrainingError(ReviewrecError, RuntimeError):
    """Training failed, or a model was used before it was fitted."""


class Diverged(TrainingError):
    """The loss grew without bound."""


class StorageError(ReviewrecError, OSError):
    """A model folder or an output file cannot be read or written."""
