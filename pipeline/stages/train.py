"""The training that gives the experiment's model. For LRFNet it is the third step."""

from pipeline.stages import Stage
from pipeline.training import train_and_record
from rgbx.training.job import AttentionMeans


def run(stage: Stage) -> None:
    experiment = stage.experiment
    mean_weights = None
    if experiment.pretrain:
        means = AttentionMeans.read(stage.results.mean_weights)
        mean_weights = [means.spatial, means.context]
    train_and_record(stage, "train", stage.results, experiment.train, experiment.loss, mean_weights)
