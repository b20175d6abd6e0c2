"""Running a stored model over a split: in this process, or on workers if the settings ask."""

import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.stages import Stage
from rgbx.data.shards import ShardReader
from rgbx.inference.backends.eager import load_eager

if TYPE_CHECKING:
    from pipeline.cluster.tasks import Measure

Measuring = Callable[["Measure", str], list[Any]]
"""Applies a measure to a split, and returns each worker's result."""


@contextmanager
def measuring(stage: Stage, model: Path, workers: int = 1) -> Iterator[Measuring]:
    cluster, device = stage.params.cluster, stage.experiment.train.device
    if not cluster.address and workers == 1:
        segmenter = load_eager(model, device)

        def here(measure: "Measure", split: str) -> list[Any]:
            frames = ShardReader(stage.results.shards, split)
            return [measure(segmenter, frames, range(len(frames)))]

        yield here
        return

    from pipeline.cluster.capacity import plan_resources
    from pipeline.cluster.session import connected, shared, shared_shards
    from pipeline.cluster.tasks import RemoteModel, measure_on_workers

    with connected(cluster):
        resources = plan_resources(cluster, workers, device)
        shards = shared_shards(stage.project, cluster, stage.results.shards)
        copy = shared(stage.project, cluster, model, f"models/{uuid.uuid4().hex}")
        try:
            yield lambda measure, split: measure_on_workers(
                measure, RemoteModel(copy, shards, device), split, resources, cluster, _note
            )
        finally:
            if cluster.address:
                copy.delete()


def _note(text: str) -> None:
    print(text, file=sys.stderr)
