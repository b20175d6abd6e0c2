"""A training's progress on the console."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from rgbx.base.progress import progress
from rgbx.training.job import CURVES, Progress


@contextmanager
def training_bar(title: str) -> Iterator[Callable[[Progress], None]]:
    latest: dict[str, str] = {}
    bar: tqdm | None = None

    def show(report: Progress) -> None:
        nonlocal bar
        if report.message:
            tqdm.write(report.message, sys.stderr)
            return
        if bar is None:  # only now, since the start-up would spoil the estimate
            bar = progress(None, report.steps, title, "step", delay=0, done=report.step)
        for name, measure in CURVES.items():
            if measure in report.measures:
                latest[name] = f"{report.measures[measure]:.3g}"
        bar.set_postfix(latest, refresh=False)
        bar.update(max(0, report.step - bar.n))

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()
