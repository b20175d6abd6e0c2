"""The training loop of every model, alone or as one of several workers."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
import torch.distributed as distributed
from torch import Tensor

from rgbx.base.errors import RgbxError
from rgbx.data.shards import ShardReader
from rgbx.data.splits.frame_list import read_frame_list
from rgbx.evaluation.metrics import confusion, score
from rgbx.inference.backends.eager import best_class
from rgbx.models.folder import ModelConfig
from rgbx.models.frozen import FrozenEncoderNetwork, learnt_state, load_learnt_state
from rgbx.models.network import FusionNetwork
from rgbx.training.cached_encoder import CachedEncoder
from rgbx.training.cached_views import CachedViews
from rgbx.training.checkpoints import CheckpointSaver, CheckpointStore
from rgbx.training.frame_source import FrameSetup, FrameSource
from rgbx.training.fresh_frames import FreshFrames
from rgbx.training.initialisation import starting_network
from rgbx.training.job import Job, Progress
from rgbx.training.losses import Criterion
from rgbx.training.optimizers import learning_rate
from rgbx.training.report_timer import ReportTimer
from rgbx.training.sampler import EpochSampler
from rgbx.training.step import OptimizerStep, rank_and_world_size

SMALLEST_CROP = 40
"""BN needs more than one value, also at 1/32 of a single frame."""


class Training:
    """Every random choice follows from the seed and the epoch, whatever the number of workers."""

    def __init__(self, job: Job, shards: Path, device: torch.device) -> None:
        self.job, self.device = job, device
        settings = self.settings = job.train
        self.rank, self.workers = rank_and_world_size()
        reader = self._reader = ShardReader(shards, "train")
        manifest = self.manifest = reader.manifest
        self._used_frames = read_frame_list(shards).after(job.start_frames)
        self.scale = job.scale(manifest)
        height, width = (
            max(SMALLEST_CROP, round(side * self.scale))
            for side in settings.crop_size(manifest.frame_size)
        )
        self.crop = (height, width)
        self.epochs = settings.epoch_count(len(reader))
        self.steps_per_epoch = settings.steps_per_epoch(len(reader))
        self.steps = self.epochs * self.steps_per_epoch

        torch.manual_seed(settings.seed)
        self.network = starting_network(job, manifest)
        self.inputs = self.network.input_spec(manifest.model_inputs)
        model_loss = self.network.loss(job.loss, manifest.labels, job.measurements)
        criterion = Criterion(job.loss, manifest.splits["train"].class_pixels, model_loss)
        self.step = OptimizerStep(self.network, criterion, settings, device)
        val = [ShardReader(shards, "val")] if "val" in manifest.splits else []
        setup = FrameSetup(self.scale, self.crop, self.inputs, settings, device)
        self.frames, *val_frames = self._sources([reader, *val], setup)
        self._val = val_frames[0] if val else None
        self._sampler = EpochSampler(settings, reader)
        self.history: list[dict[str, float]] = []
        self._losses = torch.zeros(self.steps_per_epoch, device=device)
        self._done, self._seconds = 0, 0.0
        """The steps of this epoch so far, and their time."""
        self._kept: dict[str, Any] = {"epoch": self.epochs, "miou": -1.0, "weights": None}
        self._checkpoints: CheckpointSaver | None = None
        self._report_timer = ReportTimer(device)

    def run(
        self, report: Callable[[Progress], None], store: CheckpointStore | None = None
    ) -> tuple[ModelConfig, FusionNetwork]:
        """Train on from the latest checkpoint in `store`. Return what `train.keep` asks for."""
        validated = {
            -(-self.epochs * (i + 1) // self.settings.validations)
            for i in range(self.settings.validations)
        }
        report(Progress(0, self.steps, {}, self.step.sentence()))
        if store:
            self._resume(store, report)
        report(Progress(self._steps_taken, self.steps, {}))
        for measures in self.history:
            report(Progress(int(measures["epoch"]) * self.steps_per_epoch, self.steps, measures))
        for epoch in range(len(self.history) + 1, self.epochs + 1):
            measures = {"epoch": float(epoch), **self.train_epoch(epoch, report)}
            if self._val and epoch in validated:
                miou = measures["working_val_miou"] = self._validate(self._val)
                if self.settings.keep == "best" and miou >= self._kept["miou"]:
                    weights = {k: v.clone() for k, v in learnt_state(self.network).items()}
                    self._kept = {"epoch": epoch, "miou": miou, "weights": weights}
            self.history.append(measures)
            report(Progress(epoch * self.steps_per_epoch, self.steps, measures))
        if self._checkpoints:
            self._checkpoints.wait()
        if self._kept["weights"]:
            load_learnt_state(self.network, self._kept["weights"])
        if not all(tensor.isfinite().all() for tensor in self.network.state_dict().values()):
            raise RgbxError("The trained weights are not finite. Lower train.learning_rate.")
        origin = {
            **self.job.origin,
            "dataset": self.manifest.dataset,
            "generated_scenes": self.manifest.generated,
            "data_fingerprint": self.manifest.fingerprint,
            "epoch": self._kept["epoch"],
            **self.step.hardware,
        }
        config = ModelConfig(
            architecture=self.job.architecture,
            labels=self.manifest.labels,
            inputs=self.inputs,
            scale=self.scale,
            origin=origin,
            frames=self._used_frames,
        )
        return config, self.network.eval()

    def train_epoch(self, epoch: int, report: Callable[[Progress], None]) -> dict[str, float]:
        self.network.train()
        plan = self._sampler(epoch)
        positions = plan.positions
        first_step = (epoch - 1) * self.steps_per_epoch
        own = slice(self.rank, None, self.workers)
        started = time.monotonic() - self._seconds
        batches, waited = self.frames.load(plan.select(slice(self._done, None), own)), 0.0
        while self._done < self.steps_per_epoch:
            asked = time.monotonic()
            batch = next(batches)
            waited += time.monotonic() - asked
            step = first_step + self._done
            rate = learning_rate(self.settings, step, self.steps)
            # For networks with dropout. A GPU is not deterministic in any case.
            torch.default_generator.manual_seed(hash((self.settings.seed, step, self.rank)) % 2**32)
            part = self.step(*self.frames.prepare(batch, plan.select(self._done, own)), rate=rate)
            self._losses[self._done] = self._sum(part)
            self._done += 1
            if self._report_timer.due_after_step():
                self._check_finite(positions, first_step)
                report(Progress(first_step + self._done, self.steps, {}))
            if self._checkpoints and self._checkpoints.due():
                self._check_finite(positions, first_step)
                self._seconds = time.monotonic() - started
                self._checkpoints.save(first_step + self._done, self._state())
        self._check_finite(positions, first_step)
        self._done, self._seconds = 0, 0.0
        samples = self.steps_per_epoch * self.settings.batch_size
        last_step = first_step + self.steps_per_epoch - 1
        loss, seconds = self._losses.mean().item(), time.monotonic() - started
        return {
            "loss": loss,
            "learning_rate": learning_rate(self.settings, last_step, self.steps),
            "frames_per_second": samples / seconds,
            "data_wait_percent": 100 * waited / seconds,
        }

    def _sources(self, readers: list[ShardReader], setup: FrameSetup) -> list[FrameSource]:
        if not self.settings.cached_views:
            return [FreshFrames(reader, setup) for reader in readers]
        frozen = cast(FrozenEncoderNetwork, self.network).encoder
        encoder = CachedEncoder(
            frozen, self.device, self.step.dtype, self.settings.feature_cache_gb
        )
        return [CachedViews(reader, setup, encoder) for reader in readers]

    @property
    def _steps_taken(self) -> int:
        return len(self.history) * self.steps_per_epoch + self._done

    def _state(self) -> dict[str, Any]:
        """No random state is needed, since the sampler draws every choice from the seed anew."""
        return self.step.state() | {
            "network": learnt_state(self.network),
            "kept": self._kept,
            "history": self.history,
            "epoch": {"losses": self._losses, "steps": self._done, "seconds": self._seconds},
        }

    def _resume(self, store: CheckpointStore, report: Callable[[Progress], None]) -> None:
        def say(text: str) -> None:
            report(Progress(0, self.steps, {}, text))

        checkpoints = CheckpointSaver(store, self.settings.checkpoint_seconds, say)
        self._checkpoints = checkpoints if self.rank == 0 else None
        if state := checkpoints.latest():
            load_learnt_state(self.network, state["network"])
            self.step.restore(state)
            self._kept, self.history, epoch = state["kept"], state["history"], state["epoch"]
            self._losses.copy_(epoch["losses"])
            self._done, self._seconds = epoch["steps"], epoch["seconds"]
            say(f"Resuming at step {self._steps_taken} of {self.steps}.")

    def _check_finite(self, positions: np.ndarray, first_step: int) -> None:
        broken = (~self._losses[: self._done].isfinite()).nonzero()
        if len(broken):
            index = int(broken[0])
            names = (self._reader[position].name for position in positions[index])
            raise RgbxError(
                f"The loss is {self._losses[index].item()} at step {first_step + index + 1}, on "
                f"the frames {', '.join(names)}. "
                "Lower train.learning_rate, or look at those frames."
            )

    @torch.no_grad()
    def _validate(self, frames: FrameSource) -> float:
        """mIoU at the working scale."""
        self.network.eval()
        if self.workers > 1:  # the first worker's BN statistics are the ones that are saved
            for buffer in self.network.buffers():
                distributed.broadcast(buffer, 0)
        classes = len(self.manifest.labels.classes)
        matrix = np.zeros((classes, classes), np.int64)
        own = range(self.rank, self.manifest.splits["val"].frames, self.workers)
        for *inputs, label in frames.whole(own):
            found = best_class(self.step.heads(*inputs).logits, label.shape[1:])
            matrix += confusion(label.cpu().numpy(), found, classes)
        return score(self._sum(torch.from_numpy(matrix).to(self.device)).cpu().numpy()).miou

    def _sum(self, part: Tensor) -> Tensor:
        if self.workers > 1:
            distributed.all_reduce(part)
        return part
