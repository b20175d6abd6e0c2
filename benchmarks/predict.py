"""A long folder beside the array rate: python -m benchmarks.predict MODEL RGB [X]

The folder is made of links to the given frames. Memory is the process's, after each pass.
"""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import psutil

import rgbx
from rgbx.base.parallel import processor
from rgbx.inference.segmenter import read_pair
from rgbx.prediction.outputs import Outputs
from rgbx.prediction.run import Prediction
from rgbx.prediction.sources import InputPair, find_images

ARRAYS = 50


def linked(frames: list[InputPair], count: int, folder: Path) -> tuple[Path, Path | None]:
    for number, frame in zip(range(count), itertools.cycle(frames)):
        for role, file in (("rgb", frame.rgb), ("x", frame.x)):
            if file:
                source = Path(str(file)).resolve()
                (folder / role).mkdir(exist_ok=True)
                (folder / role / f"{number}{source.suffix}").symlink_to(source)
    return folder / "rgb", folder / "x" if frames[0].x else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("rgb", type=Path)
    parser.add_argument("x", type=Path, nargs="?")
    parser.add_argument("--frames", type=int, nargs="+", default=[200, 2000])
    options = parser.parse_args()
    frames = find_images(options.rgb, options.x, options.rgb).frames[:ARRAYS]
    segmenter = rgbx.load(options.model)
    arrays = [read_pair(segmenter.config.inputs, f.rgb, f.x, None)[:2] for f in frames]

    def array_rate() -> float:
        started = time.perf_counter()
        for pair in arrays:
            segmenter.predict(*pair)
        return len(arrays) / (time.perf_counter() - started)

    array_rate()
    print(f"{processor()}; {segmenter.backend}")
    print("| Frames | Arrays a second | Files a second | Share | Memory, MB |")
    for count in options.frames:
        with tempfile.TemporaryDirectory() as folder:
            paths = linked(frames, count, Path(folder))
            before, started = array_rate(), time.perf_counter()
            Prediction(*paths, Outputs(Path(folder, "masks"))).run(segmenter, None, print)
            rate = count / (time.perf_counter() - started)
        usual, memory = (before + array_rate()) / 2, psutil.Process().memory_info().rss / 1e6
        print(f"| {count} | {usual:.1f} | {rate:.1f} | {rate / usual:.0%} | {memory:.0f} |")


if __name__ == "__main__":
    main()
