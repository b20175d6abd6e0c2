"""LRFNet's second step: eq. 5 over the whole training split, without augmentation."""

import numpy as np
import torch

from rgbx.base.progress import progress
from rgbx.base.schema import Document
from rgbx.data.batches import WorkingFrames
from rgbx.data.shards import ShardReader
from rgbx.frames.tensors import Normalise
from rgbx.models.attention import attention_moments
from rgbx.models.folder import ModelConfig
from rgbx.models.network import FusionNetwork


class AttentionMeans(Document):
    """Eq. 5 for each class: RGB's mean share in each map. Null for a class with no pixels."""

    classes: list[str]
    spatial: list[float | None] | None = None
    context: list[float | None] | None = None
    fused: list[float | None] | None = None
    """Of the one LFM after the FFMs, in place of the other two."""


@torch.inference_mode()
def mean_weights(
    config: ModelConfig, network: FusionNetwork, reader: ShardReader, device: torch.device
) -> AttentionMeans:
    frames = WorkingFrames(reader, config.scale, device, cache_gb=0)
    normalise = Normalise(config.inputs).to(device)
    classes, maps = config.labels.classes, network.attention_maps
    moments = np.zeros((len(maps), 3, len(classes)))
    with progress(None, len(frames), "mean weights") as bar:
        for batch in frames.alike_batches(range(len(frames))):
            heads = network.heads(*normalise(batch.rgb, batch.x))
            moments += attention_moments(heads.attention, batch.label, len(classes))
            bar.update(len(batch.names))
    means = {
        name: [float(s / n) if n else None for s, n in zip(total, pixels, strict=True)]
        for name, (pixels, total, _) in zip(maps, moments, strict=True)
    }
    return AttentionMeans(classes=classes, **means)
