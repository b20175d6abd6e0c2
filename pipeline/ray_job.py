"""One training as a Ray Train job."""

import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import ray
import ray.train
import ray.train.torch
import torch
import torch.distributed as distributed
from ray.train.backend import Backend
from ray.util.queue import Empty, Queue

from pipeline.local_ray import local_ray
from rgbx.errors import RgbxError
from rgbx.hardware import choose_device
from rgbx.parallel import usable_cores
from rgbx.training.job import Job, Progress


class _SharedGpus(Backend):
    share_cuda_visible_devices = True


class _NoRendezvousPort(ray.train.torch.TorchConfig):
    """Torch's rendezvous port would listen on every interface; the workers meet in a file."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _SharedGpus


def run_job(job: Job, shards: Path, out: Path, report: Callable[[Progress], None]) -> None:
    """Train, calling `report` in this process, and copy the model's files into `out`."""
    workers = job.train.workers
    use_gpu = choose_device(job.train.device).type == "cuda"
    if use_gpu and workers > torch.cuda.device_count():  # Ray would wait for ever
        raise RgbxError(
            f"train.workers is {workers}, and there are {torch.cuda.device_count()} GPUs."
        )
    with ThreadPoolExecutor(1) as background, local_ray() as scratch:
        cores = min(usable_cores(), int(ray.cluster_resources()["CPU"]))
        if workers > cores:
            raise RgbxError(f"train.workers is {workers}, and there are {cores} cores.")
        reports = Queue(actor_options={"num_cpus": 0})
        trainer = ray.train.torch.TorchTrainer(
            _work,
            train_loop_config={
                "job": job,
                "shards": shards.resolve(),
                "threads": cores // workers,
                "meeting_place": (scratch / "rendezvous").as_uri(),
                "reports": reports,
            },
            torch_config=_NoRendezvousPort(),
            scaling_config=ray.train.ScalingConfig(
                num_workers=workers, use_gpu=use_gpu, resources_per_worker={"CPU": cores // workers}
            ),
            run_config=ray.train.RunConfig(name="training", storage_path=str(scratch)),
        )
        fitting = background.submit(trainer.fit)
        while not (fitting.done() and reports.empty()):
            with suppress(Empty):
                report(reports.get(timeout=0.5))
        try:
            checkpoint = fitting.result().checkpoint
        except ray.train.TrainingFailedError as error:
            raise _cause(error) from None
        assert checkpoint
        shutil.copytree(checkpoint.path, out, dirs_exist_ok=True)


def _work(config: dict[str, Any]) -> None:
    from rgbx.inference.stored import save_model
    from rgbx.training.loop import Training

    context, device = ray.train.get_context(), ray.train.torch.get_device()
    rank, workers = context.get_world_rank(), context.get_world_size()
    torch.set_num_threads(config["threads"])
    if workers > 1:
        backend = "nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(
            backend, config["meeting_place"], world_size=workers, rank=rank
        )
    report = config["reports"].put if rank == 0 else lambda _: None
    model = Training(config["job"], config["shards"], device).run(report)
    with tempfile.TemporaryDirectory() as folder:
        if rank == 0:
            save_model(Path(folder), *model)
        ray.train.report({}, ray.train.Checkpoint.from_directory(folder) if rank == 0 else None)
    if workers > 1:
        distributed.destroy_process_group()


def _cause(error: Exception) -> RgbxError:
    for failure in getattr(error, "worker_failures", {}).values():
        if isinstance(failure, RgbxError):
            return failure
        if isinstance(failure, torch.OutOfMemoryError):
            return RgbxError(
                "The GPU ran out of memory. Lower train.batch_size or train.short_side."
            )
    return RgbxError(str(error))
