import shutil

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import rgbx
from rgbx.models.lrfnet.fusion import LabelGuidedFusion
from tests.plain import array, convolve_3x3, sigmoid


def test_it_has_the_authors_parameters_and_multiply_adds():
    with torch.device("meta"):
        network = rgbx.LRFNet(num_classes=9, pretrained=False).eval()
        with FlopCounterMode(display=False) as counter:
            network(torch.zeros(1, 3, 480, 640), torch.zeros(1, 1, 480, 640))
    assert sum(parameter.numel() for parameter in network.parameters()) == 25_895_769
    assert round(counter.get_total_flops() / 2e9, 1) == 31.8


def test_the_slim_network_has_under_14_g_multiply_adds():
    with torch.device("meta"):
        network = rgbx.LRFNet(num_classes=40, pretrained=False, slim=True).eval()
        with FlopCounterMode(display=False) as counter:
            network(torch.zeros(1, 3, 480, 640), torch.zeros(1, 1, 480, 640))
    assert counter.get_total_flops() / 2e9 < 14


@pytest.mark.parametrize(("size", "x_channels"), [((16, 17), 1), ((45, 71), 3), ((64, 33), 1)])
def test_all_of_the_slim_network_trains_at_any_size(size, x_channels):
    network = rgbx.LRFNet(4, False, x_channels, backbone="test_resnet", width=8, slim=True)
    logits = network(torch.randn(2, 3, *size), torch.randn(2, x_channels, *size))
    logits.square().sum().backward()
    assert logits.shape == (2, 4, *size)
    assert [name for name, p in network.named_parameters() if p.grad is None] == []


def test_fusion_follows_equations_1_to_4():
    module = LabelGuidedFusion(width=6).double().eval()
    convolution, norm, _ = module.enhance.reduce
    for tensor in (*module.parameters(), norm.running_mean):
        tensor.data.normal_(0, 0.5)
    norm.running_var.uniform_(0.5, 2)
    rgb, thermal = torch.randn(2, 2, 6, 5, 7, dtype=torch.float64)
    fused, share = module(rgb, thermal)

    def leaky(values):
        return np.where(values > 0, values, 0.2 * values)

    def matrix(layer):
        return array(layer.weight)[:, :, 0, 0]

    def mlp(vector):
        return matrix(module.enhance.mlp[2]) @ leaky(matrix(module.enhance.mlp[0]) @ vector)

    mean, variance, gain, bias = (
        array(t)[:, None, None]
        for t in (norm.running_mean, norm.running_var, norm.weight, norm.bias)
    )
    for n, (f_r, f_t) in enumerate(zip(array(rgb), array(thermal), strict=True)):
        convolved = convolve_3x3(np.concatenate([f_r, f_t]), array(convolution.weight))
        f_f = leaky((convolved - mean) / np.sqrt(variance + 1e-5) * gain + bias)  # eq. 1
        f_fine = sigmoid(mlp(f_f.max((1, 2))) + mlp(f_f.mean((1, 2))))[:, None, None] * f_f  # eq. 2
        both = matrix(module.attend[1]) @ matrix(module.attend[0])
        w = sigmoid(np.einsum("oc,chw->ohw", both, f_fine))  # eq. 3
        np.testing.assert_allclose(array(share[n]), w, atol=1e-10)
        np.testing.assert_allclose(array(fused[n]), w * f_r + (1 - w) * f_t, atol=1e-10)  # eq. 4


@pytest.mark.skipif(not shutil.which("g++"), reason="compiling for a CPU needs g++")
@pytest.mark.slow
def test_compiled_fusion_has_finite_gradients_in_half_precision():
    module = LabelGuidedFusion(width=8)

    @torch.compile
    def loss(rgb, thermal):
        with torch.autocast("cpu", torch.bfloat16):
            return module(rgb, thermal)[0].float().square().mean()

    loss(*torch.randn(2, 3, 8, 12, 16)).backward()
    assert all(parameter.grad.isfinite().all() for parameter in module.parameters())
