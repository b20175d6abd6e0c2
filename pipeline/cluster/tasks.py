"""Running a stored model over a split as Ray tasks, which Ray repeats if a node is lost."""

from collections.abc import Callable
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from pipeline.cluster.capacity import WorkerResources, reserved
from pipeline.cluster.node import fetched, worker_device
from pipeline.cluster.storage import StorageFolder
from pipeline.config.cluster import ClusterSettings
from rgbx.base.errors import RgbxError
from rgbx.experiments.runner import Measure


class RemoteModel(NamedTuple):
    """A stored model, and the shards to run it on."""

    folder: StorageFolder
    shards: StorageFolder


def measure_on_workers(
    measure: Measure,
    model: RemoteModel,
    split: str,
    resources: WorkerResources,
    settings: ClusterSettings,
    say: Callable[[str], None],
) -> list[Any]:
    """One result for each worker. Together they have seen each frame once."""
    with reserved(resources, settings, say) as group:
        task = ray.remote(_measure).options(
            num_cpus=resources.cpus,
            num_gpus=resources.gpus,
            max_retries=settings.retries,
            scheduling_strategy=PlacementGroupSchedulingStrategy(group),
        )
        results = [
            task.remote(measure, model, split, resources, rank) for rank in range(resources.workers)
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
    measure: Measure, model: RemoteModel, split: str, resources: WorkerResources, rank: int
) -> Any:
    from rgbx.data.shards import ShardReader
    from rgbx.inference.backends.eager import load_eager

    segmenter = load_eager(fetched(model.folder), str(worker_device(resources.cpus)))
    frames = ShardReader(fetched(model.shards), split)
    return measure(segmenter, frames, range(rank, len(frames), resources.workers))
