"""Recognising 16-bit values whose bits are not in their places."""

import numpy as np

ROWS = 16


def looks_swapped(x: np.ndarray) -> bool:
    """A sensor's noise is in the low byte, so the right order gives the far smoother image."""
    if x.dtype != np.uint16 or x.ndim != 2:
        return False
    rows = x[:: max(1, len(x) // ROWS)]
    steps, swapped = (np.abs(np.diff(one.astype(np.int32))) for one in (rows, rows.byteswap()))
    # Eight bits that were moved up are smoother when swapped too, but have one low byte.
    if not steps.size or not (rows & 255).any() or np.mean(steps > 255) < 0.1:
        return False
    return bool(4 * swapped.sum() < steps.sum())


def looks_rotated(x: np.ndarray) -> bool:
    """SUN RGB-D's files hold millimetres rotated left by three bits."""
    return are_whole(x, 2**16) and bool(np.mean(x % 8 < 2) > 0.99)


def are_whole(values: np.ndarray, below: int) -> bool:
    return bool(((values >= 0) & (values < below) & (values.round() == values)).all())
