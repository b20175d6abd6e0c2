"""LRFNet's second step: eq. 5 over the whole training split, without augmentation."""

from collections.abc import Sequence

import numpy as np
import torch

from rgbx.base.progress import progress
from rgbx.data.batches import WorkingFrames
from rgbx.data.shards import ShardReader
from rgbx.evaluation.attention import attention_moments
from rgbx.frames.tensors import Normalise
from rgbx.inference.backends.eager import EagerSegmenter
from rgbx.training.job import AttentionMeans


@torch.inference_mode()
def measure_attention(
    segmenter: EagerSegmenter, reader: ShardReader, positions: Sequence[int] | None = None
) -> AttentionMeans:
    config, device = segmenter.config, segmenter.device
    frames = WorkingFrames(reader, config.scale, device, cache_gb=0)
    normalise = Normalise(config.inputs).to(device)
    classes, maps = config.labels.classes, segmenter.network.attention_maps
    moments = np.zeros((len(maps), 3, len(classes)))
    positions = range(len(frames)) if positions is None else positions
    with progress(None, len(positions), "mean weights") as bar:
        for batch in frames.alike_batches(positions):
            heads = segmenter.network.heads(*normalise(batch.rgb, batch.x))
            moments += attention_moments(heads.attention, batch.label, len(classes))
            bar.update(len(batch.names))
    means = {
        name: [float(s / n) if n else None for s, n in zip(total, pixels, strict=True)]
        for name, (pixels, total, _) in zip(maps, moments, strict=True)
    }
    return AttentionMeans(classes=classes, **means)
