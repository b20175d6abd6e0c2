"""Generated scenes for the demo, in the real layouts.

Two classes show only in RGB and two only in the second image. Each object keeps to a cell of its
own, so neither image gives the other's objects away, and a model that fails to fuse loses two of
the five classes.
"""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

SIZE = (96, 128)
CELLS = (2, 3)
RGB_ONLY = ((215, 45, 45), (45, 75, 225))
"""The colours of the first two object classes."""
X_ONLY = (0.4, -0.3)
"""What the last two add to the second image, whose range is 0 to 1."""


def draw_scene(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """RGB uint8, a second image in 0..1, and class indices 0 (backdrop) to 4."""

    def waves(channels: int) -> np.ndarray:
        return cv2.resize(random.uniform(-1, 1, (3, 4, channels)), SIZE[::-1])

    rgb = random.uniform(90, 150) + 25 * waves(3)
    x = 0.45 + 0.06 * waves(1)
    label = np.zeros(SIZE, np.uint8)
    cell = np.array(SIZE) / CELLS
    rows, columns = np.indices(SIZE)
    for place in np.ndindex(CELLS):
        kind = int(random.integers(5))
        half = cell * random.uniform(0.32, 0.48, 2)
        centre = cell * place + half + (cell - 2 * half) * random.random(2)
        roundness = random.choice([2, 8])
        inside = np.abs((rows - centre[0]) / half[0]) ** roundness
        inside = inside + np.abs((columns - centre[1]) / half[1]) ** roundness <= 1
        label[inside] = kind
        if kind in (1, 2):
            rgb[inside] = RGB_ONLY[kind - 1] + random.uniform(-20, 20, 3)
        elif kind in (3, 4):
            x[inside] += X_ONLY[kind - 3]
    rgb += random.normal(0, 5, rgb.shape)
    x += random.normal(0, 0.01, x.shape)
    return rgb.clip(0, 255).astype(np.uint8), x.clip(0.01, 1), label


def write_scenes(folder: Path, dataset: str, train_frames: int, seed: int) -> None:
    """MFNet's official layout with its three splits, or NYUv2 in ESANet's with its two."""
    random = np.random.default_rng(seed)
    quarter = train_frames // 4
    counts = {"train": train_frames, "val": quarter if dataset == "mfnet" else 0, "test": quarter}
    number = 0
    for split, count in counts.items():
        names = []
        for _ in range(count):
            number += 1
            rgb, x, label = draw_scene(random)
            if dataset == "mfnet":
                name = f"{number:05d}{'DN'[number % 2]}"
                thermal = np.round(255 * x).astype(np.uint8)
                images = {"images": np.dstack([rgb, thermal]), "labels": label}
            else:
                name = f"{number:04d}"
                depth = np.round(6000 * x).astype(np.uint16)
                labels = np.pad(label[2:-2, 2:-2] + 1, 2)  # NYUv2 has a void border
                images = {
                    f"{split}/rgb": rgb,
                    f"{split}/depth": depth,
                    f"{split}/labels_40": labels,
                }
            for subfolder, pixels in images.items():
                (folder / subfolder).mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).save(folder / subfolder / f"{name}.png", compress_level=1)
            names.append(name)
        if names:
            (folder / f"{split}.txt").write_text("".join(f"{name}\n" for name in names))
