"""A picture of a few frames, on which wrong labels and misaligned cameras show."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rgbx.data.inputs import align, resize, resize_label
from rgbx.data.labels import IGNORE, LabelScheme
from rgbx.data.sensor import Sensor
from rgbx.data.shards import Frame

TILE_SIDE = 360
LINE = 22
MARGIN = 6
LEGEND_COLUMNS = 6
MISSING_COLOUR = (255, 0, 255)
EDGE_COLOUR = (0, 255, 255)


def tiles(frame: Frame, labels: LabelScheme, sensor: Sensor) -> list[np.ndarray]:
    """RGB; the second image; its edges on RGB; the label on RGB; the label on the second image."""
    shrink = TILE_SIDE / max(frame.label.shape)
    height, width = (max(1, round(side * shrink)) for side in frame.label.shape)
    rgb = resize(frame.rgb, (height, width))
    readings = align(sensor, frame.x, frame.rgb.shape[:2], (height, width))[..., 0]
    grey, missing = stretch(readings), np.isnan(readings)
    x = np.dstack([grey] * 3)
    x[missing] = MISSING_COLOUR
    edges = rgb.copy()
    near_hole = cv2.dilate(missing.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    edges[(cv2.Canny(cv2.GaussianBlur(grey, (3, 3), 0), 50, 130) > 0) & ~near_hole] = EDGE_COLOUR
    label = resize_label(frame.label, (height, width))
    return [rgb, x, edges, _overlay(rgb, label, labels), _overlay(x, label, labels)]


def stretch(readings: np.ndarray) -> np.ndarray:
    """uint8 over the frame's own range, so that a narrow band of 16 bits is visible."""
    if np.isnan(readings).all():
        return np.zeros(readings.shape, np.uint8)
    low, high = np.nanpercentile(readings, [0.5, 99.5])
    return np.nan_to_num(255 * (readings - low) / (high - low or 1)).clip(0, 255).astype(np.uint8)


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


def _overlay(image: np.ndarray, label: np.ndarray, labels: LabelScheme) -> np.ndarray:
    """Tint and outline every class but the background."""
    colours = np.zeros((IGNORE + 1, 3), np.uint8)
    colours[: len(labels.colours)] = labels.colours
    tinted = label != IGNORE
    if labels.background:
        tinted &= label != labels.classes.index(labels.background)
    result = np.where(tinted[..., None], image // 2 + colours[label] // 2, image)
    result[
        tinted & (cv2.morphologyEx(label, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0)
    ] = 255
    return result
