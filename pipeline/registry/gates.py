"""The checks that a version must pass to become champion."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pipeline.config.params import PromotionSettings
from rgbx.base.progress import progress
from rgbx.base.timing import median_ms
from rgbx.data.manifest import Manifest
from rgbx.data.shards import ShardReader
from rgbx.evaluation.deployed import deployed_confusion
from rgbx.evaluation.evaluate import evaluate
from rgbx.evaluation.metrics import Scores, score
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
        theirs = dict(zip(labels.ids, labels.classes, strict=True))
        for value in sorted(theirs.keys() | segmenter.classes.keys()):
            own, their = segmenter.classes.get(value, "unused"), theirs.get(value, "unused")
            if segmenter.classes.get(value) != theirs.get(value):
                return Gate("Classes", False, f"{value} is {own[:80]}, and in {other} {their[:80]}")
        if inputs.sensor.kind != kind:
            return Gate("Classes", False, f"it takes {kind}, and {other} {inputs.sensor.kind}")
    return Gate("Classes", True, f"the same {len(segmenter.classes)} as {' and '.join(others)}")


def deployed_scores(segmenter: Segmenter, frames: ShardReader) -> Scores:
    labels, unit = frames.manifest.labels, frames.manifest.inputs.sensor.unit
    return score(
        deployed_confusion(segmenter, progress(frames, len(frames), "compare"), labels, unit)
    )


def compares(
    own: Scores, champion: Scores, classes: list[str], limits: PromotionSettings
) -> Iterator[Gate]:
    change = own.miou - champion.miou
    least = 0 - limits.miou_margin
    finding = f"{own.miou:.2f} against {champion.miou:.2f} ({change:+.2f}; at least {least:+g})"
    yield Gate("mIoU", change >= least, finding)
    changes = [
        (new - old, name)
        for name, new, old in zip(classes, own.iou, champion.iou, strict=True)
        if new is not None and old is not None
    ]
    change, name = min(changes)
    finding = (
        f"the worst change is {change:+.2f}, in {name[:80]} (at least {0 - limits.class_margin:+g})"
    )
    yield Gate("Each class", change >= -limits.class_margin, finding)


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
