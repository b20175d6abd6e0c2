"""What other packages add to rgbx through entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from rgbx.base.errors import RgbxError

MODEL_GROUP, LAYOUT_GROUP = "rgbx.models", "rgbx.layouts"


@cache
def plugins(group: str) -> dict[str, EntryPoint]:
    """By name. None of them is imported."""
    return dict(sorted((entry.name, entry) for entry in entry_points(group=group)))


def load_plugin(entry: EntryPoint) -> Any:
    try:
        return entry.load()
    except Exception as error:  # another package's code runs here, and may fail in any way
        raise RgbxError(
            f"{entry.value}, which adds {entry.name!r} to {entry.group}, does not load "
            f"({type(error).__name__}: {error}). Mend or uninstall its package."
        ) from None
