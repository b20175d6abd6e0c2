"""LRFNet's second step: the mean attention of the first model on each class."""

from pipeline.stages import Stage
from rgbx.data.shards import ShardReader
from rgbx.inference.segmenter import load
from rgbx.training.job import AttentionMeans
from rgbx.training.mean_weights import measure_attention


def run(stage: Stage) -> None:
    results, means = stage.results, AttentionMeans(classes=[])
    if stage.experiment.guided:
        segmenter = load(results.pretrain.model, stage.experiment.train.device)
        means = measure_attention(segmenter, ShardReader(results.shards, "train"))
    means.write(results.mean_weights)
