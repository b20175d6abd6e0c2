"""LRFNet's second step: the mean attention of the first model on each class."""

from pipeline.measuring import measuring
from pipeline.stages import Stage
from rgbx.training.job import AttentionMeans
from rgbx.training.mean_weights import measure_attention


def run(stage: Stage) -> None:
    results, means = stage.results, AttentionMeans(classes=[])
    if stage.experiment.guided:
        with measuring(stage, results.pretrain.model) as on_split:
            [means] = on_split(measure_attention, "train")
    means.write(results.mean_weights)
