"""Rate and memory as the frames grow: python -m benchmarks.train_scale [MODEL]

It trains the `quick` recipe, whose cheap steps leave the least time to hide decoding in. Each case
has a process of its own, and they take turns.
"""

import argparse
import multiprocessing
import os
import resource
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks.training_case import CLASSES, prepared, write_frames, written
from rgbx.base.hardware import choose_device
from rgbx.bench.compare import hardware
from rgbx.models.catalogue import find_model
from rgbx.training.feature_cache import FOLDER_VARIABLE
from rgbx.training.job import Job
from rgbx.training.loop import Training

FRAMES, ROUNDS = 96, 4
CASES = {
    "all in the cache": (FRAMES, 4),
    "ten times the frames": (10 * FRAMES, 4),
    "and a cache of 0.02 GB": (10 * FRAMES, 0.02),
}
SHALLOW = {"depths": [0.05, 0.1], "pretrained": False}
"""Two blocks of a ViT fill the feature cache sooner, with maps of the usual size."""
_own: list[Training] = []


def turn(job: Job, shards: Path) -> tuple[float, float, float]:
    """In the case's process: frames a second, the percent spent waiting, and the peak in MB."""
    if not _own:
        _own.append(Training(job, shards, choose_device("auto")))
        # As after a first epoch, the cache holds all that it may.
        for _ in _own[0].frames.whole(range(_own[0].manifest.splits["train"].frames)):
            pass
        _own[0].steps_per_epoch = FRAMES // job.train.batch_size
    training = _own[0]
    training.history.append(training.train_epoch(len(training.history) + 1, lambda _: None))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        training.history[-1]["frames_per_second"],
        training.history[-1]["data_wait_percent"],
        peak,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="glpnet", choices=CLASSES)
    model, spawn = parser.parse_args().model, multiprocessing.get_context("spawn")
    print(hardware(choose_device("auto")))
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        cases, frozen = {}, find_model(model).frozen_encoder
        os.environ[FOLDER_VARIABLE] = str(Path(folder, "features"))
        # Cached views are not kept in memory, so `cache_gb` means nothing to them.
        chosen = dict(list(CASES.items())[:2]) if frozen else CASES
        for name, (frames, cache_gb) in chosen.items():
            raw, shards = Path(folder, f"raw-{frames}"), Path(folder, f"shards-{frames}")
            if not raw.exists():
                write_frames(raw, frames)
            settings = written(model, raw, "quick", True, cache_gb=cache_gb)
            if frozen:
                settings |= {"network": SHALLOW, "train": {"cached_views": 1, "zoom": [1, 1]}}
            job = prepared(settings, shards)
            cases[name] = stack.enter_context(ProcessPoolExecutor(1, spawn)), job, shards
        _, *rounds = [
            {
                name: pool.submit(turn, job, shards).result()
                for name, (pool, job, shards) in cases.items()
            }
            for _ in range(1 + ROUNDS)
        ]
    print("| Case | Frames | Frames a second | Waiting for data | Peak memory, MB |")
    for name, (frames, _) in chosen.items():
        rates, waits, peaks = zip(*(turns[name] for turns in rounds), strict=True)
        rate, waited = statistics.median(rates), statistics.median(waits)
        print(f"| {name} | {frames} | {rate:.1f} | {waited:.1f}% | {max(peaks):.0f} |")


if __name__ == "__main__":
    main()
