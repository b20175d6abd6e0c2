"""One training on Ray Train, which starts lost workers again from their checkpoint."""

import atexit
import math
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

import ray.train
from ray.train import FailureConfig, ScalingConfig, UserCallback
from ray.train.torch import TorchTrainer
from ray.util.queue import Empty, Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pipeline.cluster.capacity import ResourceWait, WorkerResources, reserved
from pipeline.cluster.process_group import OwnProcessGroup
from pipeline.cluster.remote_job import RemoteJob
from pipeline.cluster.session import last_line
from pipeline.cluster.worker import train_on_worker
from pipeline.config.cluster import ClusterSettings
from rgbx.base.errors import RgbxError
from rgbx.training.job import History, Progress
from rgbx.training.memory import ONE_HEAP

LEAST_SECONDS_TO_START = 180
SECONDS_TO_STOP = 20


class _Restart(NamedTuple):
    reason: str


class _Relay(UserCallback):
    """In Ray Train's controller, it hands events to the driver. Raising here ends the run."""

    def __init__(self, events: Queue, retries: int) -> None:
        self._events, self._retries = events, retries
        self._failures = self._furthest = 0

    def after_report(
        self, run_context: Any, metrics: list[dict[str, Any]], checkpoint: Any
    ) -> None:
        if metrics[0]["step"] > self._furthest:
            self._failures, self._furthest = 0, metrics[0]["step"]
        self._put(metrics[0])

    def after_exception(self, run_context: Any, worker_exceptions: dict[int, Exception]) -> None:
        """`FailureConfig` can neither tell a user's error from a lost node, nor count in a row."""
        causes = list(worker_exceptions.values())
        died = any("died" in str(cause) for cause in causes)
        reason = (
            "A worker or its node died." if died else f"A worker failed: {last_line(causes[0])}"
        )
        self._failures += 1
        error = next((cause for cause in causes if isinstance(cause, RgbxError)), None)
        if not error and self._failures > self._retries:
            error = RgbxError(f"Gave up after {self._failures} tries in a row. {reason}")
        self._put(error or _Restart(reason))
        if error:
            raise error

    def _put(self, event: object) -> None:
        if ray.is_initialized():
            _skip_destructors_at_exit()
        self._events.put(event)


@cache
def _skip_destructors_at_exit() -> None:
    """One controller in five hangs in those of Ray 2.61, and would keep its memory for ever."""
    atexit.register(os._exit, 0)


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
    with _running(remote, resources, settings) as events:
        group = None
        for event in _until_the_end(events, resources, settings, say):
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
) -> Iterator[Queue]:
    """Yield the run's events. The last is None, or the error that has ended it."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    events = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        run_config: Any = ray.train.RunConfig  # type checkers see Ray Train's first version of it
        local_folder = None if settings.address else scratch
        trainer = TorchTrainer(
            lambda: train_on_worker(remote, resources.cpus, local_folder),
            torch_config=OwnProcessGroup(),
            scaling_config=ScalingConfig(
                num_workers=resources.workers,
                use_gpu=resources.gpus > 0,
                resources_per_worker=resources.bundle,
            ),
            run_config=run_config(
                name=f"{remote.job.origin['experiment']}-{remote.job.origin['step']}",
                storage_path=scratch,
                worker_runtime_env={} if resources.gpus else {"env_vars": ONE_HEAP},
                failure_config=FailureConfig(max_failures=-1),
                callbacks=[_Relay(events, settings.retries)],
            ),
        )
        # A daemon, which does not hold up an interrupted process.
        fitting = threading.Thread(target=_fit, args=(trainer, events), daemon=True)
        fitting.start()
        try:
            yield events
        except KeyboardInterrupt:
            raise  # Ray is about to be left, which ends the run
        except BaseException:
            events.shutdown(force=True)  # the relay's next event fails, which ends the run
            fitting.join(SECONDS_TO_STOP)
            raise
        events.shutdown(force=True)


def _fit(trainer: TorchTrainer, events: Queue) -> None:
    ending = None
    try:
        trainer.fit()
    except Exception as error:  # it is raised again in the driver's thread
        ending = RgbxError(f"Ray Train failed: {last_line(error)}")
    with suppress(Exception):  # nobody listens any more
        events.put(ending)


def _until_the_end(
    events: Queue, resources: WorkerResources, settings: ClusterSettings, say: Callable[[str], None]
) -> Iterator[dict[str, Any]]:
    """The workers' reports. While there are no workers, the wait for them is shown and bounded."""
    seconds_to_start = max(60 * settings.wait_minutes, LEAST_SECONDS_TO_START)
    wait, deadline = ResourceWait(resources, settings, say), time.monotonic() + seconds_to_start
    while True:
        try:
            event = events.get(timeout=3)
        except Empty:
            if deadline < math.inf and resources.places() < resources.workers:
                wait.go_on()
                deadline = time.monotonic() + seconds_to_start
            elif time.monotonic() > deadline:
                raise RgbxError(
                    "The workers did not start. Can all nodes reach each other and this "
                    "machine, and have they rgbx's dependencies?"
                ) from None
            continue
        if event is None:
            return
        if isinstance(event, RgbxError):
            raise event
        if isinstance(event, _Restart):
            say(f"Starting again from the last checkpoint. {event.reason}")
            wait, deadline = (
                ResourceWait(resources, settings, say),
                time.monotonic() + seconds_to_start,
            )
        else:
            deadline = math.inf
            yield event
