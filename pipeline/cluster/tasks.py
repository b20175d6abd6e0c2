"""Evaluation and LRFNet's mean weights as Ray tasks, which Ray repeats if a node is lost."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import ray
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from pipeline.cluster.capacity import WorkerResources, reserved
from pipeline.cluster.node import fetched, worker_device
from pipeline.cluster.storage import StorageFolder
from pipeline.config.cluster import ClusterSettings
from rgbx.base.errors import RgbxError

if TYPE_CHECKING:
    from rgbx.data.shards import ShardReader
    from rgbx.inference.backends.eager import EagerSegmenter

Measure = Callable[["EagerSegmenter", "ShardReader", range], Any]
"""Given a model, a split, and this worker's positions in it."""


class RemoteModel(NamedTuple):
    model: StorageFolder
    shards: StorageFolder
    device: str


def measure_on_workers(
    measure: Measure,
    subject: RemoteModel,
    split: str,
    resources: WorkerResources,
    settings: ClusterSettings,
    note: Callable[[str], None],
) -> list[Any]:
    """One result for each worker. Together they have seen each frame once."""
    with reserved(resources, settings, note) as group:
        task = ray.remote(_measure).options(
            num_cpus=resources.cpus,
            num_gpus=resources.gpus,
            max_retries=settings.retries,
            scheduling_strategy=PlacementGroupSchedulingStrategy(group),
        )
        results = [
            task.remote(measure, subject, split, resources, rank)
            for rank in range(resources.workers)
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


def _measure(
    measure: Measure, subject: RemoteModel, split: str, resources: WorkerResources, rank: int
) -> Any:
    from rgbx.data.shards import ShardReader
    from rgbx.inference.backends.eager import load_eager

    segmenter = load_eager(
        fetched(subject.model), str(worker_device(subject.device, resources.cpus))
    )
    frames = ShardReader(fetched(subject.shards), split)
    return measure(segmenter, frames, range(rank, len(frames), resources.workers))
