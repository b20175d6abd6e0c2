"""Training frames a second, beside a plain PyTorch loop: python -m benchmarks.train

All sides have the `paper` recipe's network, loss and optimiser, from random weights, on generated
480x640 frames. Each has a process of its own, and they take turns. It needs no Ray and no network.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch

from benchmarks.plain_training import PlainTraining
from benchmarks.training_case import CLASSES, prepared, write_frames, written
from rgbx.base.hardware import choose_device, choose_precision
from rgbx.bench.compare import hardware
from rgbx.training.job import Job
from rgbx.training.loop import Training

ROUNDS = 3
PLAIN = "plain"
SCHEDULES = {
    "lrfnet": {"MFNet, each of two trainings": 300 * 2 * 784},
    "glpnet": {"NYUv2": 500 * 795, "SUN RGB-D": 200 * 5285},
}
"""The frames that each paper's training sees."""
_side: dict[str, Any] = {}


def timed_epoch(side: str, job: Job, folder: Path) -> tuple[float, float]:
    """In the side's process. Return the seconds, and the percent of them spent waiting for data."""
    model, device = job.architecture.name, choose_device("auto")
    if not _side and side == PLAIN:
        _side["epoch"] = PlainTraining(job, folder / "raw", CLASSES[model], device).epoch
    elif not _side:
        own = job.model_copy(update={"train": job.train.model_copy(update={"precision": side})})
        training = Training(own, folder / model, device)
        _side["epoch"] = lambda: training.train_epoch(1, lambda _: None)["data_wait_percent"]
    started = time.perf_counter()
    waited = _side["epoch"]()
    return time.perf_counter() - started, waited


def compare(model: str, folder: Path, frames: int, device: torch.device) -> None:
    on_gpu = device.type == "cuda"
    passes = {"lrfnet": 10, "glpnet": 5}[model] if on_gpu else 1
    job = prepared(
        written(model, folder / "raw", "paper", on_gpu, passes_per_epoch=passes), folder / model
    )
    usual = str(choose_precision("auto", device)).removeprefix("torch.")
    sides = [PLAIN, *dict.fromkeys([usual] if on_gpu else ["float32", usual])]
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        pools = {side: stack.enter_context(ProcessPoolExecutor(1, spawn)) for side in sides}
        first, *rounds = [
            {
                side: pool.submit(timed_epoch, side, job, folder).result()
                for side, pool in pools.items()
            }
            for _ in range(1 + ROUNDS)
        ]
    seconds = {side: statistics.median(turns[side][0] for turns in rounds) for side in sides}
    seen = job.train.steps_per_epoch(frames) * job.train.batch_size
    print(f"\n{model}, {job.architecture.settings['backbone']}, batch {job.train.batch_size}")
    print("| Side | Frames a second | Ratio | Data wait | Compile and warm-up | Full schedule |")
    for side in sides:
        rate, waited = seen / seconds[side], statistics.median(turns[side][1] for turns in rounds)
        schedules = (f"{name}: {n / rate / 3600:.1f} h" for name, n in SCHEDULES[model].items())
        cells = (
            side,
            f"{rate:.2f}",
            f"{seconds[PLAIN] / seconds[side]:.2f}x",
            "" if side == PLAIN else f"{waited:.1f}%",
            f"{max(0, first[side][0] - seconds[side]):.0f} s",
            "; ".join(schedules),
        )
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(SCHEDULES), metavar="MODEL")
    models, device = parser.parse_args().models, choose_device("auto")
    frames = 48 if device.type == "cuda" else 16
    print(hardware(device))
    with tempfile.TemporaryDirectory() as folder:
        write_frames(Path(folder, "raw"), frames)
        for model in models:
            compare(model, Path(folder), frames, device)


if __name__ == "__main__":
    main()
