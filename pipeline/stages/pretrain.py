"""LRFNet's first step: weighted cross entropy alone."""

from pipeline.stages import Stage
from pipeline.training import train_and_record


def run(stage: Stage) -> None:
    experiment = stage.experiment
    assert experiment.pretrain
    train_and_record(
        stage, "pretrain", stage.results.pretrain, experiment.pretrain, experiment.pretrain_loss
    )
