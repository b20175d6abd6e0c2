"""Scores the stored model against the full-size labels."""

from functools import partial
from typing import Any

from pipeline.stages import Stage
from pipeline.stages.measuring import measuring
from rgbx.data.manifest import MANIFEST_FILE, Manifest
from rgbx.evaluation.accumulator import MetricAccumulator
from rgbx.evaluation.cost import cost
from rgbx.evaluation.evaluate import evaluate
from rgbx.experiments.results import write_json
from rgbx.models.folder import CONFIG_FILE, ModelConfig


def run(stage: Stage) -> None:
    results, settings = stage.results, stage.experiment.evaluate
    manifest = Manifest.read(results.shards / MANIFEST_FILE)
    height, width = manifest.frame_size
    common = {
        "protocol": settings.protocol(),
        "scales": settings.scales,
        "flip": settings.flip,
        "generated_scenes": manifest.generated,
        **cost(ModelConfig.read(results.model / CONFIG_FILE), (height, width)),
    }
    names = manifest.labels.classes
    metrics, classes, frames = {}, {}, {}
    with measuring(stage, results.model, settings.workers) as on_split:
        for split in (split for split in manifest.splits if split in settings.splits):
            tally = MetricAccumulator.merged(on_split(partial(evaluate, settings=settings), split))
            metrics[split] = tally.headline() | common
            classes[split], frames[split] = tally.by_class(names), tally.by_frame()
            print(f"{split}: {_sentence(metrics[split], len(names))}")
    if not metrics:
        print("Nothing was scored: the data has none of the splits in evaluate.splits.")
    bars = [
        {"class": f"{split}: {name}", "iou": iou}
        for split, table in classes.items()
        for name, iou in zip(names, table["iou"], strict=True)
        if iou is not None
    ]
    write_json(results.metrics, metrics)
    write_json(results.classes, classes)
    write_json(results.frames, frames)
    write_json(results.plot("iou"), bars)


def _sentence(scores: dict[str, Any], classes: int) -> str:
    kind = "generated scenes" if scores["generated_scenes"] else "frames"
    absent = scores["absent_classes"]
    return (
        "mIoU {miou:.1f} (95%: {miou_low:.1f} to {miou_high:.1f}), mAcc {macc:.1f}, "
        "pixel accuracy {pixel_accuracy:.1f} on {frames} {kind}, {protocol}"
    ).format(kind=kind, **scores) + (
        f" ({absent} of {classes} classes are absent from the labels)" if absent else ""
    )
