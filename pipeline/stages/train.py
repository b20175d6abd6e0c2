"""The training that gives the experiment's model. For LRFNet it is the third step."""

from pipeline.stages import Stage
from pipeline.stages.training import train_and_record
from rgbx.training.job import AttentionMeans


def run(stage: Stage) -> None:
    guided = stage.experiment.guided
    means = AttentionMeans.read(stage.results.mean_weights).rows() if guided else None
    train_and_record(stage, "train", means)
