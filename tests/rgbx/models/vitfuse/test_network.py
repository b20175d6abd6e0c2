from itertools import product

import numpy as np
import pytest
import torch

import rgbx
from rgbx.data.shards import ShardReader
from rgbx.inference.backends.eager import EagerSegmenter
from rgbx.inference.loading import segmenter_for
from rgbx.models.vitfuse.gates import open_gates
from rgbx.models.vitfuse.upsampling import GuidedUpsampling
from tests.tiny import CPU, architecture, job, train


def small(**settings):
    return rgbx.ViTFuse(5, False, backbone="test_vit", width=16, **settings).eval()


@torch.no_grad()
def test_guided_upsampling_is_attention_to_the_nine_nearest_cells():
    module = GuidedUpsampling(3, 4, 2)
    logits, coarse, fine = torch.randn(2, 5, 3, 4), torch.randn(2, 4, 3, 4), torch.randn(2, 3, 6, 8)
    found, queries = module(logits, coarse, fine), module.query(fine)
    keys = module.coarse_key(coarse) + module.fine_key(fine.reshape(2, 3, 3, 2, 4, 2).mean((3, 5)))
    for frame, row, column in product(range(2), range(6), range(8)):
        scores, values = [], []
        for y, x in product(
            range(row // 2 - 1, row // 2 + 2), range(column // 2 - 1, column // 2 + 2)
        ):
            distance = (y + 0.5 - (row + 0.5) / 2) ** 2 + (x + 0.5 - (column + 0.5) / 2) ** 2
            cell = frame, slice(None), np.clip(y, 0, 2), np.clip(x, 0, 3)
            scores.append(queries[frame, :, row, column] @ keys[cell] / 4 - 2.5 * distance)
            values.append(logits[cell])
        expected = torch.stack(scores).softmax(0) @ torch.stack(values)
        torch.testing.assert_close(found[frame, :, row, column], expected)


def test_a_dead_sensor_is_shut_out_and_training_never_shuts_out_both():
    rgb, x = torch.randn(3, 3, 8, 8), torch.randn(3, 1, 8, 8)
    rgb[1], x[2] = torch.tensor([-2.1, -2.0, -1.8])[:, None, None], 0
    gates = open_gates(rgb, x, blended=True, training=False)
    assert [gate.flatten().tolist() for gate in gates] == [[1, 0, 1], [1, 1, 0], [1, 1, 0]]
    gates = open_gates(torch.randn(4000, 3, 2, 2), torch.randn(4000, 1, 2, 2), True, True)
    assert [gate.mean().item() for gate in gates] == pytest.approx([0.75, 0.875, 0.75], abs=0.03)
    assert (gates.rgb + gates.blend).min() == 1
    gates = open_gates(torch.randn(4000, 3, 2, 2), torch.randn(4000, 1, 2, 2), False, True)
    assert (gates.rgb.min(), gates.x.mean().item()) == (1, pytest.approx(0.75, abs=0.03))


def test_without_blend_and_branch_it_sees_rgb_alone():
    network, rgb = small(blend=0, x_branch="none"), torch.randn(1, 3, 32, 48)
    assert torch.equal(*(network(rgb, torch.randn(1, 1, 32, 48)) for _ in range(2)))


def test_a_recalibrated_thermal_camera_gives_the_same_logits(scene_shards):
    config, network, _ = train(job("vitfuse"), scene_shards["mfnet"])
    segmenter, frame = (
        EagerSegmenter(config, network, CPU),
        ShardReader(scene_shards["mfnet"], "val")[0],
    )
    rgb, readings = config.inputs.resample(frame.rgb, frame.x, 1)
    expected = segmenter.logits(rgb, readings)
    np.testing.assert_allclose(segmenter.logits(rgb, 1.1 * readings + 25), expected, atol=1e-4)
    assert np.abs(segmenter.logits(rgb, readings[::-1]) - expected).max() > 1e-3


@pytest.mark.parametrize(("stride", "grid"), [(None, (3, 5)), (11, (4, 7)), (24, (2, 3))])
def test_the_stride_sets_the_grid_of_tokens(stride, grid):
    maps = small(stride=stride).encoder(torch.randn(1, 3, 48, 80), torch.randn(1, 1, 48, 80))
    assert maps[-1].shape[2:] == grid


def test_the_smallest_frame_has_two_tokens_each_way():
    logits = small().heads(torch.randn(1, 3, 16, 17), torch.randn(1, 1, 16, 17)).logits
    assert logits.shape[2:] == (8, 8)


@pytest.mark.slow
def test_the_network_for_depth_is_deployed_with_the_same_logits_also_with_holes(scene_shards):
    for_depth = architecture("vitfuse", blend=0, x_branch="geometry")
    settings = job("vitfuse", learning_rate=0.01).model_copy(update={"architecture": for_depth})
    config, network, _ = train(settings, scene_shards["nyuv2"])
    frame = ShardReader(scene_shards["nyuv2"], "test")[0]
    fastest, reference = (segmenter_for(config, network, CPU, name) for name in ("auto", "torch"))
    for depth in (frame.x, frame.x * (frame.rgb[..., 0] > 90), 0 * frame.x):
        pair = config.inputs.resample(frame.rgb, depth, 1)
        np.testing.assert_allclose(fastest.logits(*pair), reference.logits(*pair), atol=1e-3)
