import numpy as np
import pytest
import torch

from rgbx.data.shards import ShardReader
from rgbx.evaluation.robustness import faulty_pairs
from rgbx.frames.tensors import Normalise
from rgbx.training.augmentation.photometric import PHOTOMETRIC_DRAWS, PhotometricAugmentation
from rgbx.training.sampler import EpochSampler
from rgbx.training.settings import TrainSettings
from tests.raw import pixels, prepared, save


def normalised(inputs, *pairs):
    return Normalise(inputs)(
        *(torch.tensor(np.array(images)) for images in zip(*pairs, strict=True))
    )


def varied(shards, draws, **settings):
    """The first frames of the training split, before and after."""
    reader = ShardReader(shards, "train")
    inputs, frames = reader.manifest.inputs, [reader[i] for i in range(len(draws))]
    rgb, x = normalised(inputs, *(inputs.resample(f.rgb, f.x, 1) for f in frames))
    x[:, :, :5] = 0
    return (rgb, x), PhotometricAugmentation(TrainSettings(**settings), inputs)(rgb, x, draws)


def test_by_default_nothing_changes(scene_shards):
    before, after = varied(scene_shards["mfnet"], torch.rand(4, PHOTOMETRIC_DRAWS))
    assert all(map(torch.equal, before, after))


@pytest.mark.parametrize("dataset", ["mfnet", "nyuv2"])
def test_a_dropped_sensor_looks_like_the_fault_that_is_scored(scene_shards, dataset):
    draws = torch.tensor([0.19, 0.81, 0.21, 0.79])[:, None].expand(-1, PHOTOMETRIC_DRAWS)
    (rgb, x), after = varied(scene_shards[dataset], draws, sensor_drop=0.2)
    reader = ShardReader(scene_shards[dataset], "train")
    inputs = reader.manifest.inputs
    faults = {name: normalised(inputs, pair) for name, *pair in faulty_pairs(reader[0], inputs, 1)}
    rgb[0], x[1] = faults["rgb_black"][0][0], faults["x_dead"][1][0].clamp(min=-4)
    torch.testing.assert_close(after, (rgb, x))


def test_jitter_is_a_change_of_saturation_gain_and_order(scene_shards):
    draws = torch.tensor([[0, 1, 0.25, 0.5, 0.5, 1, 0.99, 0, 1, 0]])
    (rgb, x), after = varied(scene_shards["nyuv2"], draws, jitter=1)
    inputs = ShardReader(scene_shards["nyuv2"], "train").manifest.inputs
    colour = (rgb[0].permute(1, 2, 0).numpy() * inputs.rgb_std + inputs.rgb_mean)[..., ::-1]
    grey = colour.mean(-1, keepdims=True)
    colour = ((grey + 1.5 * (colour - grey)) * np.exp(-0.5) * [1, 1, 1.125]).clip(0, 255)
    expected = (colour - inputs.rgb_mean) / inputs.rgb_std
    np.testing.assert_allclose(after[0][0].permute(1, 2, 0), expected, atol=1e-4)
    np.testing.assert_allclose(after[1], np.where(x == 0, 0, x * np.exp(0.3) - 0.6), atol=1e-5)


def test_a_class_of_a_few_pixels_in_one_frame_draws_as_its_weight_says(tmp_path):
    for index in range(4):
        rgb, x, label = pixels(str(index), np.uint8, (64, 96))
        label = np.zeros_like(label)
        label[8:12, 80:84] = index == 2
        for folder, image in (("rgb", rgb), ("thermal", x), ("labels", label)):
            save(tmp_path / "set" / folder / f"{index}.png", image)
    prepared(tmp_path / "set", val_fraction=0)
    settings = TrainSettings(rare_share=0.75, batch_size=4, passes_per_epoch=2000)
    plan = EpochSampler(settings, ShardReader(tmp_path / "set-shards", "train"))(1)
    aimed = ~np.isnan(plan.spots[..., 0])
    # Each frame has a quarter of the common class, and one has all of the rare class too.
    chance = 1.25**0.5 / (1.25**0.5 + 3 * 0.25**0.5)
    assert aimed.mean() == pytest.approx(0.75, abs=0.02)
    assert (plan.positions[aimed] == 2).mean() == pytest.approx(chance, abs=0.02)
    spots = plan.spots[aimed & (plan.positions == 2)] * (96, 64)
    assert (np.abs(spots - (82, 10)).max(1) < 2).mean() == pytest.approx(1 / 1.25, abs=0.04)
