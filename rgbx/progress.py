"""Progress with a time estimate, on terminals and in logs."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, total: int, title: str, unit: str = "frame") -> tqdm:
    """A bar on stderr that appears once the work has taken a second."""
    seconds_between_updates = 0.2 if sys.stderr.isatty() else 20
    return tqdm(
        items,
        desc=title,
        total=total,
        unit=unit,
        delay=1,
        mininterval=seconds_between_updates,
        maxinterval=60,
        dynamic_ncols=True,
        smoothing=0.05,
    )
