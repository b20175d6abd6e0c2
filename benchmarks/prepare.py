"""Preparing, beside a plain decode-and-re-encode loop: python -m benchmarks.prepare MFNET NYUV2

MFNET is in the official layout and NYUV2 in ESANet's. With --scale it also writes NYUV2 as a
full-size .mat file, and links MFNET's frames into 1,500 and 15,000, to measure time and memory.
"""

import argparse
import io
import multiprocessing
import shutil
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from rgbx.base.parallel import processor
from rgbx.data.prepare import prepare
from rgbx.data.readers.catalogue import read_dataset
from rgbx.data.settings import DataSettings
from rgbx.frames.files import File, Source


def sources(raw: Path, dataset: str) -> Iterator[list[Source]]:
    for frames in read_dataset(raw, DataSettings(path=str(raw), dataset=dataset)).splits.values():
        yield from ([source for source in frame[1:4] if source] for frame in frames)


def load(source: Source) -> np.ndarray:
    return np.asarray(Image.open(source.name)) if isinstance(source, File) else source.load()


def plain(raw: Path, out: Path, dataset: str) -> int:
    """Decode every image and write it into a tar file as a PNG, with Pillow's defaults."""
    out.mkdir()
    with tarfile.open(out / "all.tar", "w") as tar:
        for count, frame in enumerate(sources(raw, dataset), 1):
            for index, pixels in enumerate(map(load, frame)):
                content = io.BytesIO()
                whole = (1000 * pixels).astype(np.uint16) if pixels.dtype.kind == "f" else pixels
                Image.fromarray(whole).save(content, "PNG")
                member = tarfile.TarInfo(f"{count}.{index}.png")
                member.size = content.tell()
                tar.addfile(member, io.BytesIO(content.getvalue()))
    return count


def with_rgbx(raw: Path, out: Path, dataset: str) -> int:
    manifest = prepare(raw, out, DataSettings(path=str(raw), dataset=dataset))
    return sum(split.frames for split in manifest.splits.values())


def _timed(
    side: Callable[[Path, Path, str], int], raw: Path, dataset: str
) -> tuple[int, float, float]:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        frames = side(raw, Path(folder, "out"), dataset)
        seconds = time.perf_counter() - started
    # Unlike getrusage, Linux's own figure leaves out the parent's peak.
    kilobytes = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return frames, 1000 * seconds / frames, int(kilobytes) / 1024


def report(title: str, raw: Path, dataset: str, with_plain: bool = True) -> None:
    """Each side runs in a fresh process, so that its peak memory is its own."""
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        frames, ms, megabytes = pool.submit(_timed, with_rgbx, raw, dataset).result()
        plain_ms = pool.submit(_timed, plain, raw, dataset).result()[1] if with_plain else None
    beside = f"{plain_ms:.1f} | {plain_ms / ms:.1f}x" if plain_ms else " | "
    print(f"| {title} | {frames} | {ms:.1f} | {megabytes:.0f} | {beside} |", flush=True)


def write_mat(nyuv2: Path, folder: Path) -> None:
    import h5py
    from scipy.io import savemat

    frames = list(sources(nyuv2, "nyuv2"))
    with h5py.File(folder / "nyu_depth_v2_labeled.mat", "w") as file:
        for index, frame in enumerate(frames):
            rgb, millimetres, label = map(load, frame)
            arrays = {
                "images": rgb,
                "depths": millimetres.astype(np.float32) / 1000,
                "labels": label.astype(np.uint16),
            }
            for name, array in arrays.items():
                if name not in file:
                    file.create_dataset(
                        name,
                        (len(frames), *array.T.shape),
                        array.dtype,
                        chunks=(1, *array.T.shape),
                        compression=1,
                    )
                file[name][index] = array.T
    numbers = np.arange(1, len(frames) + 1)
    savemat(folder / "splits.mat", {"trainNdxs": numbers[::2], "testNdxs": numbers[1::2]})
    savemat(folder / "classMapping40.mat", {"mapClass": np.arange(894) % 40 + 1})


def write_repeats(mfnet: Path, folder: Path, count: int) -> None:
    """One frame is the validation split, and the others repeat to fill train."""
    val, *frames = sources(mfnet, "mfnet")
    for index in range(count):
        for name, source in zip(
            ("images", "labels"), frames[index % len(frames)] if index else val, strict=True
        ):
            (folder / name).mkdir(parents=True, exist_ok=True)
            (folder / name / f"{index}.png").symlink_to(Path(source.name).resolve())
    (folder / "val.txt").write_text("0")
    (folder / "train.txt").write_text("\n".join(map(str, range(1, count))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mfnet", type=Path)
    parser.add_argument("nyuv2", type=Path)
    parser.add_argument("--scale", action="store_true")
    options = parser.parse_args()
    print(processor())
    print("| Data | Frames | rgbx, ms a frame | rgbx, peak MB | Plain, ms a frame | Ratio |")
    report("MFNet", options.mfnet, "mfnet")
    report("NYUv2, ESANet's layout", options.nyuv2, "nyuv2")
    if options.scale:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_mat(options.nyuv2, folder)
            report("NYUv2 as one .mat file", folder, "nyuv2")
            for count in (1_500, 15_000):
                shutil.rmtree(folder)
                write_repeats(options.mfnet, folder, count)
                report("MFNet's frames, repeated", folder, "mfnet", with_plain=False)


if __name__ == "__main__":
    main()
