"""One training on Ray Train, as its driver starts, follows and stops it."""

import math
import queue
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pipeline.cluster.capacity import ResourceWait, WorkerResources, reserved
from pipeline.cluster.remote_job import RemoteJob
from pipeline.cluster.session import last_line
from pipeline.config.cluster import ClusterSettings
from rgbx.base.errors import RgbxError
from rgbx.training.job import History, Progress

LEAST_SECONDS_TO_START = 180
SECONDS_TO_STOP = 20


class _Run:
    """An actor that waits in `TorchTrainer.fit`, and holds the run's events for the driver.

    No thread of the driver may wait there: leaving Ray would then end the process on the spot.
    """

    def __init__(self) -> None:
        self._events: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._stopped = False

    def fit(
        self, remote: RemoteJob, resources: WorkerResources, settings: ClusterSettings, scratch: str
    ) -> None:
        """The last event is None, or the error that has ended the run."""
        actor = ray.get_runtime_context().current_actor

        def send(event: object) -> None:
            ray.get(actor.add_event.remote(event))

        try:
            from pipeline.cluster.trainer import torch_trainer  # it imports PyTorch, slowly

            torch_trainer(remote, resources, settings, scratch, send).fit()
            self._events.put(None)
        except Exception as error:  # it is raised again in the driver
            self._events.put(RgbxError(f"Ray Train failed: {last_line(error)}"))

    def add_event(self, event: object) -> None:
        if self._stopped:
            raise RgbxError("The training was stopped.")  # which ends the run in good order
        self._events.put(event)

    def next_events(self) -> list[object]:
        """One, or none if there is none for some seconds."""
        try:
            return [self._events.get(timeout=3)]
        except queue.Empty:
            return []

    def stop(self) -> None:
        self._stopped = True


def train_on_ray(
    remote: RemoteJob,
    resources: WorkerResources,
    settings: ClusterSettings,
    report: Callable[[Progress], None],
    on_reserved: Callable[[str], None] = lambda _: None,
) -> History:
    """`report` is called in this thread. After a restart it hears the earlier epochs again."""

    def say(text: str) -> None:
        report(Progress(0, 0, {}, text))

    if history := remote.finished_history():
        return history
    with reserved(resources, settings, say):
        pass  # Ray Train's own wait is silent and has no end
    with _running(remote, resources, settings) as run:
        group = None
        for event in _until_the_end(run, resources, settings, say):
            if event["group"] != group:
                on_reserved(group := event["group"])
            for progress in event["progress"]:
                report(progress)
    if history := remote.finished_history():
        return history
    raise RgbxError(f"What the workers wrote to {remote.folder.uri} is not there on this machine.")


@contextmanager
def _running(
    remote: RemoteJob, resources: WorkerResources, settings: ClusterSettings
) -> Iterator[Any]:
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        actor = ray.remote(_Run).options(num_cpus=0, max_concurrency=4, scheduling_strategy=here)
        run: Any = actor.remote()
        fitting = run.fit.remote(remote, resources, settings, scratch)
        try:
            yield run
        except KeyboardInterrupt:
            raise  # Ray is about to be left, which ends the run
        except BaseException:
            run.stop.remote()
            ray.wait([fitting], timeout=SECONDS_TO_STOP)
            raise
        finally:
            ray.kill(run)


def _until_the_end(
    run: Any, resources: WorkerResources, settings: ClusterSettings, say: Callable[[str], None]
) -> Iterator[dict[str, Any]]:
    """The workers' reports. While there are no workers, the wait for them is shown and bounded."""
    seconds_to_start = max(60 * settings.wait_minutes, LEAST_SECONDS_TO_START)
    wait, deadline = ResourceWait(resources, settings, say), time.monotonic() + seconds_to_start
    while True:
        events = ray.get(run.next_events.remote())
        if not events:
            if deadline < math.inf and resources.places() < resources.workers:
                wait.go_on()
                deadline = time.monotonic() + seconds_to_start
            elif time.monotonic() > deadline:
                raise RgbxError(
                    "The workers did not start. Can all nodes reach each other and this "
                    "machine, and have they rgbx's dependencies?"
                )
            continue
        [event] = events
        if event is None:
            return
        if isinstance(event, RgbxError):
            raise event
        if isinstance(event, str):
            say(f"Starting again from the last checkpoint. {event}")
            wait, deadline = (
                ResourceWait(resources, settings, say),
                time.monotonic() + seconds_to_start,
            )
        else:
            deadline = math.inf
            yield event
