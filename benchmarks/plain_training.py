"""Training as research code does it: eager float32, full-size logits, and a DataLoader of PNGs."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from rgbx.base.parallel import usable_cores
from rgbx.frames.labels import IGNORE
from rgbx.models.network import Heads, upsample
from rgbx.training.job import Job
from rgbx.training.optimizers import build_optimizer

FOLDERS = ("rgb", "thermal", "labels")


class PlainFrames(Dataset[tuple[np.ndarray, ...]]):
    def __init__(self, folder: Path, job: Job) -> None:
        self.folder, self.settings = folder, job.train
        self.names = sorted(path.name for path in (folder / FOLDERS[0]).iterdir())

    def __len__(self) -> int:
        return len(self.names) * self.settings.passes_per_epoch

    def __getitem__(self, index: int) -> tuple[np.ndarray, ...]:
        random, name = np.random.default_rng(), self.names[index % len(self.names)]
        images = [np.asarray(Image.open(self.folder / role / name)) for role in FOLDERS]
        height, width = images[0].shape[:2]
        zoom, flip = (
            random.uniform(self.settings.zoom[0], self.settings.zoom[1]),
            random.choice([1, -1]),
        )
        size = round(width * zoom), round(height * zoom)
        left, top = (random.integers(max(0, n) + 1) for n in np.subtract(size, (width, height)))
        ways = [(cv2.INTER_LINEAR, 0)] * 2 + [(cv2.INTER_NEAREST, IGNORE)]
        for place, (method, fill) in enumerate(ways):
            image = cv2.resize(images[place], size, interpolation=method)
            image = image[top : top + height, left : left + width][:, ::flip]
            margins = (0, height - image.shape[0], 0, width - image.shape[1])
            images[place] = cv2.copyMakeBorder(image, *margins, cv2.BORDER_CONSTANT, value=fill)
        rgb, x = (
            np.atleast_3d(i).transpose(2, 0, 1).astype(np.float32, "C") / 64 - 2 for i in images[:2]
        )
        return rgb, x, images[2].astype(np.int64)


def plain_loss(job: Job, heads: Heads, label: Tensor, weights: Tensor) -> Tensor:
    """The batch's mean loss. Class 0 is the background."""
    settings: Any = job.loss
    size, valid = label.shape[1:], (label != IGNORE).flatten(1)
    target = label.flatten(1) * valid

    def cross_entropy(logits: Tensor) -> Tensor:
        losses = F.cross_entropy(
            upsample(logits, size), label, ignore_index=IGNORE, reduction="none"
        )
        losses, kept = losses.flatten(1), valid
        if settings.ohem:
            ranked = losses.detach().masked_fill(~valid, -1).sort(descending=True).values
            least = (valid.sum(1, keepdim=True) * settings.ohem_least_share).ceil().long()
            bound = ranked.gather(1, (least - 1).clamp(min=0))
            kept = valid & ((losses >= bound) | (losses > -np.log(settings.ohem_threshold)))
        shares = weights[target] * kept
        return (losses * shares).sum(1) / shares.sum(1).clamp(min=1e-12)

    loss = cross_entropy(heads.logits)
    for logits in heads.auxiliary_logits:
        loss = loss + settings.auxiliary_weight * cross_entropy(logits)
    targets = job.measurements.get("mean_weights", {}).values()
    for attention, means in zip(heads.attention, targets, strict=False):
        errors = (upsample(attention, size).flatten(1) - weights.new_tensor(means)[target]) ** 2
        zeros = errors.new_zeros(len(label), len(weights))
        totals = zeros.scatter_add(1, target, errors)[:, 1:]
        pixels = zeros.scatter_add(1, target, torch.ones_like(errors))[:, 1:]
        by_class = totals / pixels.clamp(min=1)
        loss = loss + settings.eta * by_class.sum(1) / (pixels > 0).sum(1).clamp(min=1)
    return loss.mean()


class PlainTraining:
    def __init__(self, job: Job, raw: Path, classes: int, device: torch.device) -> None:
        self._job, self._device = job, device
        self._network = job.architecture.build(classes, 1, pretrained=False).to(device)
        self._weights = torch.ones(classes, device=device)
        self._optimizer = build_optimizer(self._network, job.train)
        self._loader = DataLoader(
            PlainFrames(raw, job),
            job.train.batch_size,
            shuffle=True,
            drop_last=True,
            pin_memory=device.type == "cuda",
            num_workers=min(8, usable_cores()),
            persistent_workers=True,
            multiprocessing_context="fork",
        )

    def epoch(self) -> float:
        """Return the last loss, which waits for the device."""
        for batch in self._loader:
            rgb, x, label = (tensor.to(self._device, non_blocking=True) for tensor in batch)
            loss = plain_loss(self._job, self._network.heads(rgb, x), label, self._weights)
            self._optimizer.zero_grad()
            loss.backward()
            self._optimizer.step()
        return loss.item()
