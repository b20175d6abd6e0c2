"""Errors that a user can fix."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple


class RgbxError(ValueError):
    """Bad input or settings. The message names the cause, so commands print no traceback."""

    def __reduce__(self) -> tuple[type, tuple[str]]:
        # Between processes only the message travels, since subclasses take other arguments.
        return RgbxError, (str(self),)


def suggest(given: object, valid: Iterable[str]) -> str:
    """Point to the valid name that is nearest to a wrong one."""
    names = list(valid)
    abbreviated = [name for name in names if "".join(w[:1] for w in name.split("_")) == given]
    nearest = abbreviated or get_close_matches(str(given).lower(), names, n=1, cutoff=0)
    choices = f" Choices: {', '.join(names)}." if 1 < len(names) <= 8 else ""
    return f"Did you mean {nearest[0]!r}?{choices}" if nearest else "There is none to choose."


def some_of(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


class Problem(NamedTuple):
    file: str
    message: str
    """What is wrong with the file, then the cure."""

    def __str__(self) -> str:
        return f"{self.file}: {self.message}"


class DataError(RgbxError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        count = len(self.problems)
        heading = f"The data has {count} problem{'s' if count > 1 else ''}:"
        super().__init__("\n  ".join([heading, *map(str, self.problems)]))


def first_line(error: Exception) -> str:
    """A library's reason, to be quoted in a message."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]
