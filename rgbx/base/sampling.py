"""Even samples of a sequence."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def spread(frames: int, wanted: int | None) -> list[int]:
    """That many positions, evenly spread over so many frames. None: all."""
    wanted = frames if wanted is None else min(wanted, frames)
    return [i * frames // wanted for i in range(wanted)]


def even_sample(items: Sequence[Item], wanted: int) -> list[Item]:
    return [items[position] for position in spread(len(items), wanted)]
