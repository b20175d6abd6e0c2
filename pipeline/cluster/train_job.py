"""One training as a Ray Train job, started again from its checkpoint when workers are lost."""

import copy
import json
import math
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import ray
import ray.train
from ray.train.backend import Backend, BackendConfig
from ray.train.v2._internal.callbacks.datasets import DatasetsCallback
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
from ray.train.v2._internal.execution.callback import WorkerGroupCallback
from ray.train.v2.api.config import FailureConfig, RunConfig
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from pipeline.cluster.capacity import WorkerResources, release, reserved
from pipeline.cluster.mailbox import Mailbox
from pipeline.cluster.session import last_line
from pipeline.cluster.worker import HISTORY_FILE, RemoteJob, work
from pipeline.config.cluster import ClusterSettings
from rgbx.base.errors import RgbxError
from rgbx.training.job import Progress
from rgbx.training.memory import ONE_HEAP

LEAST_SECONDS_TO_START = 180
SECONDS_BETWEEN_LOOKS = 0.5


class _SharedGpus(Backend):
    share_cuda_visible_devices = True


@dataclass
class _OwnRendezvous(BackendConfig):
    """Ray's TorchConfig listens on every interface, and has its controller import torch."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _SharedGpus


class _NoDatasets(WorkerGroupCallback):
    """In place of Ray Data's two processes, which would idle at the training's expense."""

    def before_init_train_context(self, workers: list[Any]) -> dict[str, list[Any]]:
        return {"dataset_shard_provider": [None] * len(workers)}


class _Trainer(DataParallelTrainer):
    def _create_default_callbacks(self) -> list[Any]:
        # Without a dashboard, that cleaner is a process that never ends. `release` does its work.
        unwanted = PlacementGroupCleanerCallback, DatasetsCallback
        callbacks = super()._create_default_callbacks()
        return [_NoDatasets(), *(c for c in callbacks if not isinstance(c, unwanted))]


def finished_history(order: RemoteJob) -> list[dict[str, float]] | None:
    """The curves, once the model is whole in `order.model`."""
    if HISTORY_FILE not in order.folder.names():
        return None
    return json.loads(order.folder.read(HISTORY_FILE))


def train(
    order: RemoteJob,
    resources: WorkerResources,
    settings: ClusterSettings,
    report: Callable[[Progress], None],
    on_reserved: Callable[[str], None] = lambda _: None,
) -> list[dict[str, float]]:
    """`report` is called in this thread. After a restart it hears the earlier epochs again."""
    failures, furthest = 0, 0

    def note(text: str) -> None:
        report(Progress(0, 0, {}, text))

    def relay(news: Progress) -> None:
        nonlocal failures, furthest
        if news.step > furthest:
            failures, furthest = 0, news.step
        report(news)

    while (history := finished_history(order)) is None:
        with reserved(resources, settings, note):
            pass  # Ray Train's own wait is silent and has no end
        try:
            _attempt(order, resources, settings, relay, on_reserved)
            if finished_history(order) is None:
                raise RgbxError(
                    f"What the workers wrote to {order.folder.uri} is not there on this machine."
                )
        except (ray.train.TrainingFailedError, ray.exceptions.RayActorError) as error:
            causes = list(getattr(error, "worker_failures", {}).values()) or [error]
            for cause in causes:
                if isinstance(cause, RgbxError):
                    raise cause from None
            failures += 1
            died = any("died" in str(cause) for cause in causes)
            reason = "A worker or its node died." if died else f"A worker failed: {causes[0]}"
            if failures > settings.retries:
                raise RgbxError(f"Gave up after {failures} tries in a row. {reason}") from None
            note(f"Starting again from the last checkpoint. {last_line(reason)}")
    return history


def _attempt(
    order: RemoteJob,
    resources: WorkerResources,
    settings: ClusterSettings,
    report: Callable[[Progress], None],
    on_reserved: Callable[[str], None],
) -> None:
    sender = Mailbox()
    mailbox = copy.copy(sender)
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        rendezvous_file = None if settings.address else f"{scratch}/rendezvous"
        trainer = _Trainer(
            lambda: work(order, resources.cpus, rendezvous_file, sender),
            backend_config=_OwnRendezvous(),
            scaling_config=ray.train.ScalingConfig(
                num_workers=resources.workers,
                use_gpu=resources.gpus > 0,
                resources_per_worker=resources.bundle,
            ),
            run_config=RunConfig(  # type: ignore[arg-type]
                name="training",
                storage_path=scratch,
                worker_runtime_env={} if resources.gpus else {"env_vars": ONE_HEAP},
                failure_config=FailureConfig(max_failures=0, controller_failure_limit=0),
            ),
        )
        fitting = _in_background(trainer.fit)
        deadline = time.monotonic() + max(60 * settings.wait_minutes, LEAST_SECONDS_TO_START)
        while True:
            ended, news = fitting.done(), mailbox.take()
            if news is None and ended:
                break
            if news is None and time.monotonic() > deadline:
                raise RgbxError(
                    "The workers did not start. Can all nodes reach each other and this "
                    "machine, and have they rgbx's dependencies?"
                )
            if news is None:
                wait([fitting], SECONDS_BETWEEN_LOOKS)
                continue
            deadline = math.inf
            if isinstance(news, str):
                stack.callback(release, news)
                on_reserved(news)
            else:
                report(news)
        fitting.result()


def _in_background(function: Callable[[], object]) -> Future[object]:
    """Unlike an executor's thread, this one does not hold up an interrupted process."""
    future: Future[object] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
