"""LRFNet's second step: eq. 5 over the whole training split, without augmentation."""

import torch

from rgbx.data.labels import IGNORE
from rgbx.data.shards import ShardReader
from rgbx.data.tensors import Normalise
from rgbx.inference.segmenter import Segmenter
from rgbx.models.base import upsample
from rgbx.progress import progress
from rgbx.training.frames import WorkingFrames
from rgbx.training.job import AttentionMeans


@torch.inference_mode()
def measure_attention(segmenter: Segmenter, reader: ShardReader) -> AttentionMeans:
    config, device = segmenter.config, segmenter.device
    frames = WorkingFrames(reader, config.scale, device, cache_gb=0)
    normalise = Normalise(config.inputs).to(device)
    sums = torch.zeros(2, IGNORE + 1, dtype=torch.float64, device=device)
    pixels = torch.zeros(IGNORE + 1, dtype=torch.int64, device=device)
    with progress(None, len(frames), "mean weights") as bar:
        for batch in frames.alike_batches(range(len(frames))):
            label = batch.label.flatten()
            pixels += label.bincount(minlength=IGNORE + 1)
            heads = segmenter.network.heads(*normalise(batch.rgb, batch.x))
            for path, attention in enumerate(heads.attention):
                share = upsample(attention, batch.sizes[0]).flatten().double()
                sums[path] += label.bincount(share, minlength=IGNORE + 1)
            bar.update(len(batch.names))
    classes = config.labels.classes
    spatial, context = (
        [float(total[i] / pixels[i]) if pixels[i] else None for i in range(len(classes))]
        for total in sums
    )
    return AttentionMeans(classes=classes, spatial=spatial, context=context)
