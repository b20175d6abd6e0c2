"""A training's `TorchTrainer`, which starts lost workers again from their checkpoint."""

import atexit
import os
from collections.abc import Callable
from functools import cache
from typing import Any

import ray.train
from ray.train import FailureConfig, ScalingConfig, UserCallback
from ray.train.torch import TorchTrainer

from pipeline.cluster.capacity import WorkerResources
from pipeline.cluster.process_group import OwnProcessGroup
from pipeline.cluster.remote_job import RemoteJob
from pipeline.cluster.session import last_line
from pipeline.cluster.worker import train_on_worker
from pipeline.config.cluster import ClusterSettings
from rgbx.base.errors import RgbxError
from rgbx.training.memory import ONE_HEAP


def torch_trainer(
    remote: RemoteJob,
    resources: WorkerResources,
    settings: ClusterSettings,
    scratch: str,
    send: Callable[[object], None],
) -> TorchTrainer:
    """`send` is given each report, the reason for each restart, and an error that ends the run."""
    run_config: Any = ray.train.RunConfig  # type checkers see Ray Train's first version of it
    local_folder = None if settings.address else scratch
    return TorchTrainer(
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
            callbacks=[_Relay(send, settings.retries)],
        ),
    )


class _Relay(UserCallback):
    """In Ray Train's controller, it hands events to the driver. Raising here ends the run."""

    def __init__(self, send: Callable[[object], None], retries: int) -> None:
        self._send, self._retries = send, retries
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
        self._put(error or reason)
        if error:
            raise error

    def _put(self, event: object) -> None:
        if ray.is_initialized():
            _skip_destructors_at_exit()
        self._send(event)


@cache
def _skip_destructors_at_exit() -> None:
    """One controller in five hangs in those of Ray 2.61, and would keep its memory for ever."""
    atexit.register(os._exit, 0)
