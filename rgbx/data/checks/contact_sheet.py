"""A picture of a few frames, on which wrong labels and misaligned cameras show."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rgbx.frames.labels import LabelScheme
from rgbx.frames.pairs import Frame
from rgbx.frames.preprocessing import resize_label
from rgbx.frames.sensor import Sensor
from rgbx.frames.visualisation import overlay, viewable

TILE_SIDE = 360
LINE = 22
MARGIN = 6
LEGEND_COLUMNS = 6
EDGE_COLOUR = (0, 255, 255)

Rows = Sequence[tuple[str, list[np.ndarray]]]
"""For each frame, a caption and its tiles."""


def tiles(frame: Frame, labels: LabelScheme, sensor: Sensor) -> list[np.ndarray]:
    """RGB; the second image; its edges on RGB; the label on RGB; the label on the second image."""
    rgb, x, missing = viewable(frame, sensor, TILE_SIDE)
    label = resize_label(frame.label, rgb.shape[:2])
    edges = edges_on_rgb(rgb, x, missing)
    return [rgb, x, edges, overlay(rgb, label, labels), overlay(x, label, labels)]


def edges_on_rgb(rgb: np.ndarray, x: np.ndarray, missing: np.ndarray) -> np.ndarray:
    grey, edges = x[..., 1].copy(), rgb.copy()
    near_hole = cv2.dilate(missing.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    edges[(cv2.Canny(cv2.GaussianBlur(grey, (3, 3), 0), 50, 130) > 0) & ~near_hole] = EDGE_COLOUR
    return edges


def contact_sheet(rows: Rows, labels: LabelScheme, kind: str) -> Image.Image:
    titles = (
        "RGB",
        f"{kind} (magenta: no reading)",
        f"{kind} edges on RGB",
        "label on RGB",
        f"label on {kind}",
    )
    legend = {
        name: (255, 255, 255) if name == labels.background else tuple(colour)
        for name, colour in zip(labels.classes, labels.colours, strict=True)
    }
    return sheet_of(rows, titles, legend)


def sheet_of(
    rows: Rows, titles: Sequence[str], legend: Mapping[str, tuple[int, ...]] = {}
) -> Image.Image:
    step = max(images[0].shape[1] for _, images in rows) + MARGIN
    width = max(step * len(titles) + MARGIN, 900)
    legend_lines = -(-len(legend) // LEGEND_COLUMNS)
    height = sum(images[0].shape[0] + LINE for _, images in rows) + (legend_lines + 2) * LINE
    sheet = Image.new("RGB", (width, height), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for column, title in enumerate(titles):
        draw.text((MARGIN + column * step, MARGIN), title, "black", font)
    top = LINE
    for caption, images in rows:
        draw.text((MARGIN, top + 4), caption.encode(errors="replace").decode(), "dimgray", font)
        for column, image in enumerate(images):
            sheet.paste(Image.fromarray(image), (MARGIN + column * step, top + LINE))
        top += LINE + images[0].shape[0]
    for index, (name, colour) in enumerate(legend.items()):
        row, column = divmod(index, LEGEND_COLUMNS)
        left, upper = MARGIN + column * width // LEGEND_COLUMNS, top + LINE // 2 + row * LINE
        draw.rectangle((left, upper, left + 16, upper + 16), colour, "black")
        draw.text((left + LINE, upper), name, "black", font)
    return sheet
