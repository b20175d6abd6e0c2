"""Which files a command may replace: only rgbx's own, and only when asked to."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from rgbx.base.errors import RgbxError


def check_replaceable(
    folder: Path, targets: Sequence[Path], overwrite: bool, is_ours: Callable[[Path], bool]
) -> None:
    if folder.exists() and not folder.is_dir():
        raise RgbxError(f"{folder} is a file. Give a folder for --out.")
    taken = [target for target in targets if os.path.lexists(target)]
    if foreign := next((target for target in taken if not is_ours(target)), None):
        raise RgbxError(
            f"{foreign} is not as rgbx wrote it, so it is never overwritten. "
            "Give another --out, or move such files away."
        )
    if taken and not overwrite:
        others = f" and {len(taken) - 1} more exist" if len(taken) > 1 else " exists"
        raise RgbxError(f"{taken[0]}{others}. Pass --overwrite, or give another --out.")
