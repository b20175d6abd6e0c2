"""What a Ray Train worker runs."""

import json
import socket
import tempfile
from pathlib import Path

import ray.train
import torch

from pipeline.cluster.node import fetched, worker_device
from pipeline.cluster.process_group import join_process_group
from pipeline.cluster.remote_job import HISTORY_FILE, RemoteJob
from pipeline.cluster.storage import PARTIAL, StorageFolder
from rgbx.base.errors import RgbxError
from rgbx.models.folder import save_model
from rgbx.training.job import Progress


def train_on_worker(remote: RemoteJob, threads: int, local_folder: str | None) -> None:
    from rgbx.training.loop import Training  # imports timm, which the driver does without

    first, reporter = ray.train.get_context().get_world_rank() == 0, _Reporter()
    job, inputs, checkpoints = remote.job, remote.inputs, remote.folder / "checkpoints"
    device = worker_device(threads)
    try:
        if inputs.weights:
            weights = fetched(inputs.weights) / inputs.weights_name
            job = job.model_copy(update={"pretrained": str(weights)})
        shards = fetched(inputs.shards)
        if first:
            checkpoints.write(PARTIAL, b"")  # to fail now, and not when the model is to be written
            for name in checkpoints.names():
                if name.startswith(PARTIAL):
                    checkpoints.remove(name)
        join_process_group(device, local_folder)
        training = Training(job, shards, device)
        model = training.run(reporter.add, checkpoints)
        if first:
            with tempfile.TemporaryDirectory() as folder:
                save_model(Path(folder), *model)
                remote.model.delete()
                StorageFolder(folder).copy_to(remote.model)
            remote.folder.write(HISTORY_FILE, json.dumps(training.history).encode())
            checkpoints.delete()
        reporter.add(Progress(training.steps, training.steps, {}))
    except torch.OutOfMemoryError:
        raise RgbxError(
            "The GPU ran out of memory. Lower train.batch_size or train.short_side."
        ) from None
    except OSError as error:
        raise RgbxError(
            f"A worker on {socket.gethostname()} cannot use cluster.storage ({error}). "
            "Mend that and run again: whole checkpoints are kept."
        ) from None


class _Reporter:
    """Gathers progress for `ray.train.report`, which waits for all workers and Ray's next poll."""

    def __init__(self) -> None:
        self._waiting: list[Progress] = []
        self._latest: dict[str, float] = {}

    def add(self, report: Progress) -> None:
        self._waiting.append(report)
        self._latest |= report.measures
        if not report.measures and not report.message:
            waiting, self._waiting = self._waiting, []
            group = ray.util.get_current_placement_group()
            ray.train.report(
                self._latest
                | {"step": report.step, "progress": waiting, "group": group and group.id.hex()}
            )
