"""The training loop of both models, alone or as one of several workers."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.distributed as distributed
from torch import Tensor

from rgbx.data.shards import ShardReader
from rgbx.data.tensors import Normalise
from rgbx.errors import RgbxError
from rgbx.evaluation.metrics import confusion, score
from rgbx.hardware import mixed_precision
from rgbx.inference.stored import ModelConfig
from rgbx.models.base import FusionNetwork, best_class
from rgbx.training.augment import DRAWS_PER_FRAME, augment, placements
from rgbx.training.frames import WorkingFrames
from rgbx.training.job import Job, Progress
from rgbx.training.losses import Criterion
from rgbx.training.optimizers import learning_rate
from rgbx.training.step import TrainingStep, worker_place

SECONDS_BETWEEN_REPORTS = 1
SMALLEST_CROP = 40
"""BN needs more than one value, also at 1/32 of a single frame."""


class Training:
    """Every random choice follows from the seed and the epoch, whatever the number of workers."""

    def __init__(self, job: Job, shards: Path, device: torch.device) -> None:
        self.job, self.device = job, device
        settings = self.settings = job.train
        self.rank, self.workers = worker_place()
        reader = ShardReader(shards, "train")
        manifest = self.manifest = reader.manifest
        self.scale = job.scale(manifest)
        self.frames = WorkingFrames(reader, self.scale, device, settings.cache_gb)
        self.val_frames = None
        if "val" in manifest.splits:
            val_reader = ShardReader(shards, "val")
            self.val_frames = WorkingFrames(val_reader, self.scale, device, settings.cache_gb)
        height, width = (
            max(SMALLEST_CROP, round(side * self.scale))
            for side in settings.crop or manifest.frame_size
        )
        self.crop = (height, width)
        self.epochs = settings.epoch_count(len(self.frames))
        self.steps_per_epoch = settings.steps_per_epoch(len(self.frames))
        self.steps = self.epochs * self.steps_per_epoch

        torch.manual_seed(settings.seed)
        labels = manifest.labels
        self.network = job.architecture.build(
            len(labels.classes), manifest.inputs.sensor.channels, job.pretrained
        )
        background = labels.classes.index(labels.background) if labels.background else None
        criterion = Criterion(
            job.loss, manifest.splits["train"].class_pixels, job.mean_weights, background
        )
        self.step = TrainingStep(self.network, criterion, settings, device)
        self.normalise = Normalise(manifest.inputs).to(device)

    def run(self, report: Callable[[Progress], None]) -> tuple[ModelConfig, FusionNetwork]:
        """Train, and return the checkpoint that `train.keep` asks for."""
        validated = {
            -(-self.epochs * (i + 1) // self.settings.validations)
            for i in range(self.settings.validations)
        }
        kept_epoch, kept_weights, best = self.epochs, None, -1.0
        report(Progress(0, self.steps, {}))
        for epoch in range(1, self.epochs + 1):
            measures = {"epoch": float(epoch), **self.train_epoch(epoch, report)}
            if self.val_frames is not None and epoch in validated:
                miou = measures["working_val_miou"] = self._validate(self.val_frames)
                if self.settings.keep == "best" and miou >= best:
                    kept_epoch, best = epoch, miou
                    kept_weights = {k: v.clone() for k, v in self.network.state_dict().items()}
            report(Progress(epoch * self.steps_per_epoch, self.steps, measures))
        if kept_weights is not None:
            self.network.load_state_dict(kept_weights)
        origin = {
            **self.job.origin,
            "dataset": self.manifest.dataset,
            "generated_scenes": self.manifest.generated,
            "data_fingerprint": self.manifest.fingerprint,
            "epoch": kept_epoch,
        }
        config = ModelConfig(
            architecture=self.job.architecture,
            labels=self.manifest.labels,
            inputs=self.manifest.inputs,
            scale=self.scale,
            origin=origin,
        )
        return config, self.network.eval()

    def train_epoch(self, epoch: int, report: Callable[[Progress], None]) -> dict[str, float]:
        self.network.train()
        positions, draws = self._plan(epoch)
        first_step = (epoch - 1) * self.steps_per_epoch
        losses = torch.zeros(self.steps_per_epoch, device=self.device)
        names: list[list[str]] = []
        started = reported = time.monotonic()
        for index, batch in enumerate(self.frames.batches(positions.tolist())):
            placement = placements(draws[index], batch.sizes, self.crop, self.settings)
            on_device = torch.from_numpy(placement).to(self.device, non_blocking=True)
            rate = learning_rate(self.settings, first_step + index, self.steps)
            losses[index] = self.step(*augment(batch, on_device, self.crop, self.normalise), rate)
            names.append(batch.names)
            if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
                _check_finite(losses, names, first_step)
                report(Progress(first_step + index + 1, self.steps, {}))
                reported = time.monotonic()
        _check_finite(losses, names, first_step)
        samples = self.steps_per_epoch * self.settings.batch_size
        return {
            "loss": self._sum(losses.mean()).item(),
            "learning_rate": rate,
            "frames_per_second": samples / (time.monotonic() - started),
        }

    def _plan(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        """This worker's frames (steps, n) and their random draws (steps, n, 4)."""
        random = np.random.default_rng([self.settings.seed, epoch])
        shape = (self.steps_per_epoch, self.settings.batch_size)
        passes = [
            random.permutation(len(self.frames)) for _ in range(self.settings.passes_per_epoch)
        ]
        positions = np.resize(np.concatenate(passes), shape)
        draws = random.random((*shape, DRAWS_PER_FRAME))
        return positions[:, self.rank :: self.workers], draws[:, self.rank :: self.workers]

    @torch.no_grad()
    def _validate(self, frames: WorkingFrames) -> float:
        """mIoU at the working scale."""
        self.network.eval()
        if self.workers > 1:  # the first worker's BN statistics are the ones that are saved
            for buffer in self.network.buffers():
                distributed.broadcast(buffer, 0)
        classes = len(self.manifest.labels.classes)
        matrix = np.zeros((classes, classes), np.int64)
        for batch in frames.alike_batches(range(self.rank, len(frames), self.workers)):
            with mixed_precision(self.device, self.step.dtype):
                logits = self.network.heads(*self.normalise(batch.rgb, batch.x)).logits
            matrix += confusion(
                batch.label.cpu().numpy(), best_class(logits, batch.sizes[0]), classes
            )
        return score(self._sum(torch.from_numpy(matrix).to(self.device)).cpu().numpy()).miou

    def _sum(self, part: Tensor) -> Tensor:
        if self.workers > 1:
            distributed.all_reduce(part)
        return part


def _check_finite(losses: Tensor, names: list[list[str]], first_step: int) -> None:
    broken = (~losses.isfinite()).nonzero()
    if len(broken):
        index = int(broken[0])
        raise RgbxError(
            f"The loss is {losses[index].item()} at step {first_step + index + 1}, on the frames "
            f"{', '.join(names[index])}. Lower train.learning_rate, or look at those frames."
        )
