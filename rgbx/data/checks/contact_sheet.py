"""A picture of a few frames, on which wrong labels and misaligned cameras show."""

from collections.abc import Sequence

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


def tiles(frame: Frame, labels: LabelScheme, sensor: Sensor) -> list[np.ndarray]:
    """RGB; the second image; its edges on RGB; the label on RGB; the label on the second image."""
    rgb, x, missing = viewable(frame, sensor, TILE_SIDE)
    grey = x[..., 1].copy()
    edges = rgb.copy()
    near_hole = cv2.dilate(missing.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    edges[(cv2.Canny(cv2.GaussianBlur(grey, (3, 3), 0), 50, 130) > 0) & ~near_hole] = EDGE_COLOUR
    label = resize_label(frame.label, rgb.shape[:2])
    return [rgb, x, edges, overlay(rgb, label, labels), overlay(x, label, labels)]


def contact_sheet(
    rows: Sequence[tuple[str, list[np.ndarray]]], labels: LabelScheme, kind: str
) -> Image.Image:
    """`rows` are a caption and the `tiles` of a frame."""
    titles = (
        "RGB",
        f"{kind} (magenta: no reading)",
        f"{kind} edges on RGB",
        "label on RGB",
        f"label on {kind}",
    )
    step = max(images[0].shape[1] for _, images in rows) + MARGIN
    width = max(step * len(titles) + MARGIN, 900)
    legend_lines = -(-len(labels.classes) // LEGEND_COLUMNS)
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
    for index, (name, colour) in enumerate(zip(labels.classes, labels.colours, strict=True)):
        row, column = divmod(index, LEGEND_COLUMNS)
        left, upper = MARGIN + column * width // LEGEND_COLUMNS, top + LINE // 2 + row * LINE
        fill = "white" if name == labels.background else tuple(colour)
        draw.rectangle((left, upper, left + 16, upper + 16), fill, "black")
        draw.text((left + LINE, upper), name, "black", font)
    return sheet
