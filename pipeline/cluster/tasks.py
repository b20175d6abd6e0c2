"""Evaluation and LRFNet's mean weights as Ray tasks, which Ray repeats if a node is lost."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import ray
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from pipeline.cluster.capacity import Demand, reserved
from pipeline.cluster.node import fetched, worker_device
from pipeline.cluster.settings import ClusterSettings
from pipeline.cluster.storage import Folder
from rgbx.errors import RgbxError

if TYPE_CHECKING:
    from rgbx.data.shards import ShardReader
    from rgbx.inference.eager import EagerSegmenter

Measure = Callable[["EagerSegmenter", "ShardReader", range], Any]
"""Given a model, a split, and this worker's positions in it."""


class Subject(NamedTuple):
    model: Folder
    shards: Folder
    device: str


def measure_on_workers(
    measure: Measure,
    subject: Subject,
    split: str,
    demand: Demand,
    settings: ClusterSettings,
    note: Callable[[str], None],
) -> list[Any]:
    """One result for each worker. Together they have seen each frame once."""
    with reserved(demand, settings, note) as group:
        task = ray.remote(_measure).options(
            num_cpus=demand.cpus,
            num_gpus=demand.gpus,
            max_retries=settings.retries,
            scheduling_strategy=PlacementGroupSchedulingStrategy(group),
        )
        results = [
            task.remote(measure, subject, split, demand, rank) for rank in range(demand.workers)
        ]
        waited = 0.0
        while ray.wait(results, num_returns=len(results), timeout=5)[1]:
            waited = 0 if group.wait(1) else waited + 6
            if waited > 60 * settings.wait_minutes:
                raise RgbxError(
                    "A node was lost, and none took its place. See cluster.wait_minutes."
                )
        try:
            return ray.get(results)
        except ray.exceptions.RayTaskError as error:
            raise error.cause if isinstance(error.cause, RgbxError) else error from None


def _measure(measure: Measure, subject: Subject, split: str, demand: Demand, rank: int) -> Any:
    from rgbx.data.shards import ShardReader
    from rgbx.inference.eager import load_eager

    segmenter = load_eager(fetched(subject.model), str(worker_device(subject.device, demand.cpus)))
    frames = ShardReader(fetched(subject.shards), split)
    return measure(segmenter, frames, range(rank, len(frames), demand.workers))
