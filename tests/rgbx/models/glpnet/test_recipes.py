import pytest

from rgbx.experiments.experiment import resolve
from rgbx.experiments.steps import job_for
from rgbx.training.loop import Training
from tests.tiny import CPU


def mean_offset(shards, **train):
    """In pixels of the feature map, in the last of 20 steps of `quick`."""
    written = {
        "data": {"dataset": "nyuv2", "scenes": 16},
        "model": "glpnet",
        "recipe": "quick",
        "train": {"epochs": 5, "batch_size": 4, "short_side": 64, "precision": "float32", **train},
    }
    training, sizes = Training(job_for(resolve("a", written), "train", {}), shards, CPU), []
    training.network.local_fusion.offsets.register_forward_hook(
        lambda _, __, offsets: sizes.append(offsets.abs().mean().item())
    )
    for epoch in range(1, 6):
        training.train_epoch(epoch, lambda _: None)
    return sizes[-1]


@pytest.mark.slow
def test_quick_keeps_lcfm_inside_the_feature_map(scene_shards):
    shards = scene_shards["nyuv2"]
    assert mean_offset(shards) < 1 < mean_offset(shards, fusion_rate_factor=1)
