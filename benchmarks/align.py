"""How well `rgbx align` undoes a known warp: python -m benchmarks.align MFNET NYUV2

Each trial takes other frames of MFNet's val or NYUv2's test. It shifts, zooms and turns their
second images, and halves them. The error is the mean over the RGB image, in its pixels, and
includes whatever the data set's own cameras are out of line.
"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from rgbx.base.parallel import processor
from rgbx.base.tables import as_markdown
from rgbx.data.alignment.rig import FRAMES, find_alignment
from rgbx.data.readers.catalogue import read_dataset
from rgbx.data.readers.raw import RawFrame
from rgbx.data.settings import DataSettings
from rgbx.frames.decoding import rgb_pixels
from rgbx.frames.lenses import mean_distance, resizing
from rgbx.frames.opening import open_pair
from rgbx.frames.pairs import fourth_channel
from rgbx.frames.png import fast_png

SIZE, HALF = (480, 640), (240, 320)
SHIFT, ZOOMS, DEGREES = 40, (0.8, 1.4), 6
TRIALS = 10


def write_warped(frames: list[RawFrame], kind: str, warp: np.ndarray, out: Path) -> None:
    for frame in frames:
        rgb, second = open_pair(frame.rgb, frame.x, radiometric=False)
        x = second.picture.pixels if second else fourth_channel(rgb.picture)
        x = cv2.resize(
            cv2.warpPerspective(x, warp, SIZE[::-1]), HALF[::-1], interpolation=cv2.INTER_AREA
        )
        for folder, pixels in (("rgb", rgb_pixels(rgb.picture)), (kind, x)):
            (out / folder).mkdir(exist_ok=True)
            (out / folder / f"{frame.name}.png").write_bytes(fast_png(pixels))


def trial(frames: list[RawFrame], kind: str, seed: int) -> tuple[float, float, bool]:
    """The error, the seconds, and whether it was sure."""
    random = np.random.default_rng(seed)
    turn = cv2.getRotationMatrix2D(
        (320, 240), random.uniform(-DEGREES, DEGREES), random.uniform(*ZOOMS)
    )
    warp = np.vstack([turn, [0, 0, 1]])
    warp[:2, 2] += random.uniform(-SHIFT, SHIFT, 2)
    with tempfile.TemporaryDirectory() as folder:
        write_warped(
            [frames[i] for i in random.permutation(len(frames))[:FRAMES]], kind, warp, Path(folder)
        )
        start = time.perf_counter()
        found = find_alignment(Path(folder), DataSettings(path=folder))
        seconds = time.perf_counter() - start
    truth = np.linalg.inv(resizing(SIZE, HALF) @ warp)
    return mean_distance(truth, np.array(found.after.homography), SIZE), seconds, not found.doubt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("mfnet", "nyuv2"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    rows = [["", "Mean error", "Worst trial", "Sure", "Seconds"]]
    for name, kind, split in (("mfnet", "thermal", "val"), ("nyuv2", "depth", "test")):
        path = getattr(options, name)
        frames = read_dataset(path, DataSettings(path=str(path), dataset=name)).splits[split]
        errors, seconds, sure = zip(
            *(trial(frames, kind, seed) for seed in range(TRIALS)), strict=True
        )
        figures = [f"{np.mean(errors):.1f}", f"{max(errors):.1f}", f"{sum(sure)} of {TRIALS}"]
        rows.append([kind.title(), *figures, f"{np.mean(seconds):.1f}"])
    print(processor(), as_markdown(rows), sep="\n\n")


if __name__ == "__main__":
    main()
