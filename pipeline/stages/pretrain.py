"""LRFNet's first step: weighted cross entropy alone."""

from pipeline.stages import Stage
from pipeline.stages.training import CURVES, train_and_record
from rgbx.experiments.results import write_json


def run(stage: Stage) -> None:
    if stage.experiment.guided:
        train_and_record(stage, "pretrain")
        return
    # DVC wants every output, also of a stage that has nothing to do.
    reason = "Without label guidance there is no first step."
    write_json(stage.results.pretrain.folder / "skipped.json", reason)
    for plot in CURVES:
        write_json(stage.results.plot(f"pretrain_{plot}"), [])
    print(reason)
