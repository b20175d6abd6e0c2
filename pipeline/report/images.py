"""Pictures and charts as `data:` addresses."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from rgbx.frames.preprocessing import Size

TILE_SIDE = 320


class Strip(NamedTuple):
    """A row of pictures of one frame."""

    frame: str
    tiles: list[tuple[str, str]]
    """A caption and a picture."""


def picture(pixels: np.ndarray) -> str:
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "WEBP", quality=85, method=2)
    return _address("image/webp", content)


def heat(values: np.ndarray, size: Size) -> np.ndarray:
    """(h, w) in 0..1 to RGB, from dark blue to yellow."""
    enlarged = cv2.resize(values.astype(np.float32), size[::-1])
    return cv2.applyColorMap((255 * enlarged.clip(0, 1)).astype(np.uint8), cv2.COLORMAP_VIRIDIS)[
        ..., ::-1
    ]


def curves(histories: Mapping[str, Sequence[Mapping[str, float]]]) -> str:
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    titles = {"loss": "Training loss", "working_val_miou": "Validation mIoU at the working scale"}
    for axes, (measure, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for name, history in histories.items():
            points = [(point["epoch"], point[measure]) for point in history if measure in point]
            marker = "o" if len(points) < 25 else None
            axes.plot(*np.reshape(points, (-1, 2)).T, label=name, marker=marker, markersize=4)
        axes.set(title=title, xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    content = io.BytesIO()
    # Without the salt and the date, equal results give an equal page.
    with rc_context({"svg.hashsalt": "rgbx", "text.parse_math": False}):
        figure.axes[0].legend(frameon=False)
        figure.savefig(content, format="svg", metadata={"Date": None, "Creator": None})
    return _address("image/svg+xml", content)


def _address(kind: str, content: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
