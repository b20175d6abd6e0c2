"""What workers ask of the cluster, whether it can ever be had, and the wait for it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import ray
from ray.util.placement_group import PlacementGroup, placement_group, remove_placement_group

from pipeline.cluster.internals import autoscaler_refuses
from pipeline.config.cluster import ClusterSettings
from rgbx.base.errors import RgbxError

MOST_CPUS_FOR_A_GPU = 8
LEAST_WAIT_SECONDS = 5
SECONDS_BETWEEN_MESSAGES = 30


class WorkerResources(NamedTuple):
    workers: int
    cpus: int
    gpus: float

    @property
    def bundle(self) -> dict[str, float]:
        return {"CPU": self.cpus} | ({"GPU": self.gpus} if self.gpus else {})

    def places(self) -> int:
        """How many such workers the living nodes hold."""
        return sum(
            min(int(node.get(name, 0) / amount + 1e-6) for name, amount in self.bundle.items())
            for node in _nodes()
        )

    def __str__(self) -> str:
        gpus = f" and {self.gpus:g} GPU" if self.gpus else ""
        return f"{self.workers} worker(s) with {self.cpus} CPU(s){gpus} each"


def plan_resources(
    settings: ClusterSettings, workers: int, device: str, jobs: int = 1
) -> WorkerResources:
    """For one of `jobs` that run side by side. Refuses what a cluster of fixed size cannot give."""
    resources = WorkerResources(workers, settings.cpus_per_worker or 1, _gpus(settings, device))
    if 0 < resources.gpus < 1 and workers > 1:
        raise RgbxError(
            "The workers of one training cannot share a GPU. Set cluster.gpus_per_worker to 1."
        )
    if resources.places() < workers and not may_grow(settings):
        nodes = "; ".join(map(_amounts, _nodes()))
        where = "The cluster's nodes have" if settings.address else "This machine has"
        raise RgbxError(
            f"{resources} can never be had. {where} {nodes}. Change train.workers, train.device or "
            "the cluster section."
            + (" If nodes can be added, set cluster.autoscaling." if settings.address else "")
        )
    if not settings.cpus_per_worker:
        # A GPU's worker leaves the CPUs of the other GPUs alone.
        needed = max(workers * jobs, resources.places() if resources.gpus else 0)
        while resources._replace(cpus=resources.cpus + 1).places() >= needed:
            resources = resources._replace(cpus=resources.cpus + 1)
        if resources.gpus:
            resources = resources._replace(cpus=min(resources.cpus, MOST_CPUS_FOR_A_GPU))
    return resources


def may_grow(settings: ClusterSettings) -> bool:
    if not settings.address:
        return False
    return _autoscaled() if settings.autoscaling is None else settings.autoscaling


def jobs_that_fit(resources: WorkerResources) -> int:
    return max(1, resources.places() // resources.workers)


class ResourceWait:
    """A wait for nodes that shows itself, and ends after `cluster.wait_minutes`."""

    def __init__(
        self, resources: WorkerResources, settings: ClusterSettings, say: Callable[[str], None]
    ) -> None:
        self._resources, self._say = resources, say
        self._limit = max(60 * settings.wait_minutes, LEAST_WAIT_SECONDS)
        self._started, self._messages = time.monotonic(), 0

    def go_on(self) -> None:
        waited = time.monotonic() - self._started
        state = f"{self._resources}; free: {_amounts(ray.available_resources())}"
        if waited > self._limit:
            raise RgbxError(f"Waited {waited:.0f} s in vain for {state}. See cluster.wait_minutes.")
        if waited > 2 + self._messages * SECONDS_BETWEEN_MESSAGES:
            self._say(f"Waiting, {waited:.0f} s of at most {self._limit:.0f}, for {state}.")
            self._messages += 1


@contextmanager
def reserved(
    resources: WorkerResources, settings: ClusterSettings, say: Callable[[str], None]
) -> Iterator[PlacementGroup]:
    """The request is also what makes an autoscaler add nodes."""
    group = placement_group([resources.bundle] * resources.workers)
    try:
        wait, scarce = ResourceWait(resources, settings, say), "GPU" if resources.gpus else "CPU"
        while not group.wait(1):
            # An autoscaler also calls infeasible what merely has to wait for other jobs.
            idle = ray.available_resources().get(scarce, 0) == ray.cluster_resources().get(
                scarce, 0
            )
            if idle and _autoscaled() and autoscaler_refuses(group):
                raise RgbxError(f"The cluster's autoscaler can never supply {resources}.")
            wait.go_on()
        yield group
    finally:
        remove_placement_group(group)


def release(group_id: str) -> None:
    """Ray Train's reservation outlives a controller that is killed, unless a dashboard runs."""
    remove_placement_group(PlacementGroup(ray.PlacementGroupID.from_hex(group_id)))


def _gpus(settings: ClusterSettings, device: str) -> float:
    gpus = settings.gpus_per_worker
    if gpus is not None:
        if device == ("cpu" if gpus else "cuda"):
            raise RgbxError(f"train.device is {device}, but cluster.gpus_per_worker is {gpus:g}.")
        return gpus
    present = any(node.get("GPU") for node in _nodes())
    if device == "auto" and not present and may_grow(settings):
        raise RgbxError(
            "The cluster has no GPU now, but may grow. Set train.device to cuda or cpu."
        )
    return int(device == "cuda" or (device == "auto" and present))


def _amounts(resources: dict[str, float]) -> str:
    return f"{resources.get('CPU', 0):g} CPU(s), {resources.get('GPU', 0):g} GPU(s)"


def _nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _autoscaled() -> bool:
    """Ray's cluster launcher and KubeRay give each node a type."""
    return any(node["Labels"].get("ray.io/node-group") for node in ray.nodes())
