"""Scoring a stored model on a prepared split, through the preprocessing that users predict with."""

from collections.abc import Sequence

import numpy as np
import torch

from rgbx.base.progress import progress
from rgbx.base.sampling import spread
from rgbx.data.datasets import subset_of
from rgbx.data.shards import ShardReader
from rgbx.evaluation.accumulator import FAULT, MetricAccumulator
from rgbx.evaluation.metrics import confusion
from rgbx.evaluation.robustness import faulty_pairs
from rgbx.evaluation.settings import EvaluateSettings
from rgbx.frames.pairs import Frame
from rgbx.frames.preprocessing import resize_label
from rgbx.frames.tensors import to_tensor
from rgbx.inference.backends.eager import EagerSegmenter, best_class
from rgbx.models.attention import attention_moments
from rgbx.models.network import upsample

SINGLE_SCALE = EvaluateSettings(robustness_frames=0)


def evaluate(
    segmenter: EagerSegmenter,
    frames: ShardReader,
    positions: Sequence[int] | None = None,
    settings: EvaluateSettings = SINGLE_SCALE,
) -> MetricAccumulator:
    """Count the frames at rising `positions`, or all, each once and at its label's size."""
    positions = range(len(frames)) if positions is None else positions
    with_faults = set(spread(len(frames), settings.robustness_frames))
    config, classes, metrics = segmenter.config, len(segmenter.classes), MetricAccumulator()
    decoded = progress(frames.stream(positions), len(positions), "evaluate")
    for position, frame in zip(positions, decoded, strict=True):
        size = frame.label.shape
        working = config.inputs.resample(frame.rgb, frame.x, config.scale)
        heads = segmenter.heads(*working)
        plain = confusion(frame.label, best_class(heads.logits, size)[0], classes)
        matrix = plain
        if not settings.plain:
            matrix = confusion(frame.label, protocol_mask(segmenter, frame, settings), classes)
        metrics.add_frame(
            position, frame.name, matrix, subset_of(frames.manifest.dataset, frame.name)
        )
        label = to_tensor(resize_label(frame.label, working[0].shape[:2]), segmenter.device)
        moments = attention_moments(heads.attention, label[None], classes)
        metrics.add_attention(zip(segmenter.network.attention_maps, moments, strict=True))
        if position in with_faults:
            metrics.add(FAULT + "intact", plain)
            for fault, *pair in faulty_pairs(frame, config.inputs, config.scale):
                mask = best_class(segmenter.heads(*pair).logits, size)[0]
                metrics.add(FAULT + fault, confusion(frame.label, mask, classes))
    return metrics


@torch.inference_mode()
def protocol_mask(
    segmenter: EagerSegmenter, frame: Frame, settings: EvaluateSettings
) -> np.ndarray:
    """Class indices at the label's size, from the probabilities summed over scales and flips."""
    config, size = segmenter.config, frame.label.shape
    if settings.plain:
        return segmenter.class_indices(frame.rgb, frame.x, size)
    total = torch.zeros(*size, len(segmenter.classes), device=segmenter.device)
    for scale in settings.scales:
        rgb, x = config.inputs.resample(frame.rgb, frame.x, config.scale * scale)
        views = [segmenter.heads(rgb, x).logits]
        if settings.flip:
            views.append(segmenter.heads(rgb[:, ::-1], x[:, ::-1]).logits.flip(-1))
        for logits in views:
            enlarged = upsample(logits.contiguous(memory_format=torch.channels_last), size)
            total += enlarged[0].permute(1, 2, 0).softmax(-1)
    return total.max(-1).indices.byte().cpu().numpy()
