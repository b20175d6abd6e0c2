"""The checks that a version must pass to become champion."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pipeline.config.params import PromotionSettings
from rgbx.base.timing import median_ms
from rgbx.data.manifest import Manifest
from rgbx.data.shards import ShardReader
from rgbx.evaluation.comparison import Comparison
from rgbx.evaluation.evaluate import evaluate
from rgbx.evaluation.settings import EvaluateSettings
from rgbx.inference.backends.eager import EagerSegmenter
from rgbx.inference.segmenter import Segmenter


class Gate(NamedTuple):
    name: str
    passed: bool
    finding: str


def reproduces(
    segmenter: EagerSegmenter,
    frames: ShardReader,
    recorded: dict[str, Any],
    limits: PromotionSettings,
) -> Gate:
    protocol = EvaluateSettings(
        scales=recorded["scales"], flip=recorded["flip"], robustness_frames=0
    )
    miou = evaluate(segmenter, frames, settings=protocol).headline()["miou"]
    finding = f"val mIoU {miou:.2f}, recorded {recorded['miou']:.2f}, {protocol.protocol()}"
    return Gate("Recorded score", abs(miou - recorded["miou"]) <= limits.score_tolerance, finding)


def matches(segmenter: Segmenter, manifest: Manifest, champion: Segmenter | None) -> Gate:
    """Masks must mean the same to whoever uses the champion, from the same kind of sensor."""
    others = {"its data": (manifest.labels, manifest.inputs)}
    if champion:
        others["the champion"] = champion.config.labels, champion.config.inputs
    kind = segmenter.config.inputs.sensor.kind
    for other, (labels, inputs) in others.items():
        if difference := segmenter.config.labels.difference(labels, "here", f"in {other}"):
            return Gate("Classes", False, difference)
        if inputs.sensor.kind != kind:
            return Gate("Classes", False, f"it takes {kind}, and {other} {inputs.sensor.kind}")
    return Gate("Classes", True, f"the same {len(segmenter.classes)} as {' and '.join(others)}")


def compares(comparison: Comparison, limits: PromotionSettings) -> Iterator[Gate]:
    """The champion is the comparison's first model."""
    overall, (low, high) = comparison.overall, comparison.interval
    total, title = overall.frames + comparison.left_out, comparison.data.title
    finding = f"{overall.frames} of the {total} {title} (at least {limits.least_frames})"
    yield Gate("Unseen frames", True, finding)
    least = 0 - limits.miou_margin
    finding = (
        f"{overall.b:.2f} against {overall.a:.2f}: {overall.change:+.2f} "
        f"(95%: {low:+.2f} to {high:+.2f}; at least {least:+g})"
    )
    yield Gate("mIoU", overall.change >= least, finding)
    worst, least = min(comparison.by_class(), key=lambda one: one.change), 0 - limits.class_margin
    finding = f"the worst change is {worst.change:+.2f}, in {worst.name[:80]} (at least {least:+g})"
    yield Gate("Each class", worst.change >= least, finding)


def blank_pair(manifest: Manifest) -> dict[str, np.ndarray]:
    """At the usual frame's size. Zeros pass as a dead sensor in any unit."""
    sensor = manifest.inputs.sensor
    rgb_size, x_size = sensor.homography_sizes or [manifest.frame_size] * 2
    channels = [sensor.channels] if sensor.channels > 1 else []
    return {
        "rgb": np.zeros([*rgb_size, 3], np.uint8),
        "x": np.zeros([*x_size, *channels], sensor.dtype),
    }


def fast_enough(segmenter: Segmenter, manifest: Manifest, budget_ms: float) -> Gate:
    pair = blank_pair(manifest)
    median = median_ms(segmenter.predict, pair["rgb"], pair["x"])
    size = "x".join(map(str, pair["rgb"].shape[:2]))
    finding = f"{median:.1f} ms at {size} on {segmenter.backend} (at most {budget_ms:g})"
    return Gate("Latency", median <= budget_ms, finding)
