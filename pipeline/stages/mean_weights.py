"""LRFNet's second step: the mean attention of the first model on each class."""

from pipeline.stages import Stage
from rgbx.data.shards import ShardReader
from rgbx.inference.segmenter import load
from rgbx.training.mean_weights import measure_attention


def run(stage: Stage) -> None:
    results = stage.results
    segmenter = load(results.pretrain.model, stage.experiment.train.device)
    measure_attention(segmenter, ShardReader(results.shards, "train")).write(results.mean_weights)
