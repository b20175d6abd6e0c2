"""Scores the stored model against the full-size labels."""

from pipeline.project import write_json
from pipeline.stages import Stage
from rgbx.data.manifest import MANIFEST_FILE, Manifest
from rgbx.data.shards import ShardReader
from rgbx.evaluation.evaluate import evaluate
from rgbx.evaluation.metrics import score
from rgbx.inference.segmenter import load


def run(stage: Stage) -> None:
    results = stage.results
    manifest = Manifest.read(results.shards / MANIFEST_FILE)
    segmenter = load(results.model, stage.experiment.train.device)
    names = manifest.labels.classes
    kind = "generated scenes" if manifest.generated else "frames"
    metrics, classes, bars = {}, {}, []
    for split in (split for split in manifest.splits if split in stage.experiment.evaluate.splits):
        frames = ShardReader(results.shards, split)
        matrix = evaluate(segmenter, frames, f"evaluate {split}")
        scores = score(matrix)
        metrics[split] = {name: round(value, 3) for name, value in scores.headline().items()}
        metrics[split] |= {"frames": len(frames), "generated_scenes": manifest.generated}
        classes[split] = {
            "classes": names,
            "iou": scores.iou,
            "accuracy": scores.accuracy,
            "confusion": matrix.tolist(),
        }
        bars += [
            {"class": f"{split}: {name}", "iou": iou}
            for name, iou in zip(names, scores.iou, strict=True)
            if iou is not None
        ]
        absent = scores.iou.count(None)
        print(
            f"{split}: mIoU {scores.miou:.1f}, mAcc {scores.macc:.1f}, pixel accuracy "
            f"{scores.pixel_accuracy:.1f} on {len(frames)} {kind}"
            + (f" ({absent} of {len(names)} classes are absent from the labels)" if absent else "")
        )
    if not metrics:
        print("Nothing was scored: the data has none of the splits in evaluate.splits.")
    write_json(results.metrics, metrics)
    write_json(results.classes, classes)
    write_json(results.plot("iou"), bars)
