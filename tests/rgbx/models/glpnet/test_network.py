import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

import rgbx
from rgbx.models.glpnet.fusion import GlobalContextFusion, LocalContextFusion, warp
from tests.plain import array, convolve_3x3, sample, softmax
from tests.tiny import architecture


def plain_warp(features, offsets):
    result = np.zeros_like(features)
    for row, column in np.ndindex(features.shape[1:]):
        dx, dy = offsets[:, row, column]
        result[:, row, column] = sample(features, row + dy, column + dx)
    return result


@given(height=st.integers(1, 7), width=st.integers(1, 7))
def test_warp_samples_at_grid_plus_offset(height, width):
    features, offsets = torch.randn(1, 3, height, width), 2 * torch.randn(1, 2, height, width)
    expected = plain_warp(array(features[0]), array(offsets[0]))
    np.testing.assert_allclose(array(warp(features, offsets)[0]), expected, atol=1e-5)


def test_local_fusion_starts_as_addition():
    rgb, depth = torch.randn(2, 2, 8, 5, 7)
    torch.testing.assert_close(LocalContextFusion(8)(rgb, depth), rgb + depth)


def test_local_fusion_warps_each_modality_by_its_own_offsets():
    module = LocalContextFusion(4)
    module.offsets.weight.data.normal_(0, 0.2)
    rgb, depth = torch.randn(2, 4, 5, 7)
    offsets = convolve_3x3(array(torch.cat([rgb, depth])), array(module.offsets.weight))
    expected = plain_warp(array(rgb), offsets[:2]) + plain_warp(array(depth), offsets[2:])
    np.testing.assert_allclose(array(module(rgb[None], depth[None])[0]), expected, atol=1e-4)


def test_global_fusion_attends_to_the_contexts_of_both_modalities():
    module = GlobalContextFusion(channels=8, contexts=3)
    rgb, depth = 3 * torch.randn(2, 2, 8, 4, 5)
    result = array(module(rgb, depth))
    for n in range(2):
        contexts = []
        for features, pooling in ((rgb, module.rgb_pooling), (depth, module.x_pooling)):
            pixels = array(features[n]).reshape(8, -1)
            contexts += [
                pixels @ softmax(w @ pixels) for w in array(pooling.masks.weight)[..., 0, 0]
            ]
        keys = [array(module.key.weight) @ context for context in contexts]
        values = [array(module.value.weight) @ c + array(module.value.bias) for c in contexts]
        assert np.shape(keys) == (6, 2)
        for row, column in np.ndindex(4, 5):
            pixel = array(rgb[n, :, row, column])
            query = array(module.query.weight)[..., 0, 0] @ pixel + array(module.query.bias)
            expected = pixel + softmax(np.array(keys) @ query) @ np.array(values)
            np.testing.assert_allclose(result[n, :, row, column], expected, atol=1e-4)


def test_global_fusion_survives_logits_beyond_half_precision():
    rgb, depth = 2000 * torch.rand(2, 1, 64, 4, 4)
    with torch.autocast("cpu", torch.float16):
        assert GlobalContextFusion(64, 3)(rgb.half(), depth.half()).isfinite().all()


def test_the_default_is_the_papers_network():
    with torch.device("meta"):
        network = rgbx.GLPNet(num_classes=40, pretrained=False)
        heads = network.heads(torch.zeros(2, 3, 480, 640), torch.zeros(2, 1, 480, 640))
    for stream in (network.rgb_stream, network.x_stream):
        assert len(stream.stages[2]) == 23
        assert [block.conv2.dilation[0] for block in stream.stages[3]] == [2, 4, 8]
    assert network.global_fusion.x_pooling.masks.out_channels == 15
    assert heads.logits.shape == (2, 40, 120, 160)
    assert [logits.shape[2:] for logits in heads.auxiliary_logits] == [(30, 40), (60, 80)]


def test_depth_is_added_to_the_rgb_stream_and_goes_on_unchanged():
    network = architecture("glpnet").build(5, 1, pretrained=False).eval()
    rgb, depth = torch.randn(1, 3, 64, 64), torch.randn(1, 1, 64, 64)
    seen = []
    network.local_fusion.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    network(rgb, depth)
    alone = network.x_stream(depth)
    for stage, added in zip(network.rgb_stream.stages, [*alone[:3], 0], strict=True):
        rgb = stage(rgb) + added
    torch.testing.assert_close(seen, [rgb, alone[3]])
