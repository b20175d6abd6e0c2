"""LRFNet's second step: the mean attention of the first model on each class."""

from pipeline.stages import Stage
from pipeline.stages.measuring import measuring
from rgbx.models.lrfnet.guidance import measure_attention
from rgbx.training.job import AttentionMeans


def run(stage: Stage) -> None:
    results, means = stage.results, AttentionMeans(classes=[])
    if stage.experiment.guided:
        with measuring(stage, results.pretrain.model) as on_split:
            [means] = on_split(measure_attention, "train")
    means.write(results.mean_weights)
