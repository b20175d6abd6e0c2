"""Progress with a time estimate, on terminals and in logs."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(
    items: Iterable[Any] | None,
    total: int,
    title: str,
    unit: str = "frame",
    delay: float = 1,
    done: int = 0,
) -> tqdm:
    """A bar on stderr that appears once the work has taken `delay` seconds."""
    seconds_between_updates = 0.2 if sys.stderr.isatty() else 15
    return tqdm(
        items,
        desc=title,
        total=total,
        initial=done,
        unit=unit,
        delay=delay,
        mininterval=seconds_between_updates,
        maxinterval=60,
        dynamic_ncols=True,
        smoothing=0.05,
    )
