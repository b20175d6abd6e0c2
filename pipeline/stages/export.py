"""Writes the model's ONNX files. One that fails its check is left out, and stops nothing."""

from pipeline.stages import Stage
from rgbx.base.atomic import replacing
from rgbx.experiments.results import write_json


def run(stage: Stage) -> None:
    results, experiment = stage.results, stage.experiment
    with replacing(results.export) as folder:
        if not experiment.export.precisions:
            write_json(folder / "skipped.json", "export.precisions is empty.")
            return
        from rgbx.export.export import export

        record = export(
            results.model, results.shards, folder, experiment.export, experiment.evaluate.splits
        )
    print(*record.sentences(), sep="\n")
