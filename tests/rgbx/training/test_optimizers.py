import math

import numpy as np
import pytest
import torch

from rgbx.training.optimizers import build_optimizer, learning_rate, set_learning_rate
from rgbx.training.settings import TrainSettings
from tests.plain import array
from tests.tiny import architecture


def test_schedules():
    def rates(**settings):
        return [
            learning_rate(TrainSettings(learning_rate=2, **settings), s, 100) for s in (0, 50, 100)
        ]

    assert rates(schedule="cosine") == pytest.approx([2, 1, 0])
    assert rates(schedule="poly") == pytest.approx([2, 2 * 0.5**0.9, 0])
    assert rates(warmup=0.1) == pytest.approx([0.2, 1, 0])


def test_only_the_backbones_get_their_share_of_the_rate():
    network = architecture("lrfnet").build(3, 1, pretrained=False)
    optimizer = build_optimizer(network, TrainSettings(backbone_rate_factor=0.25))
    set_learning_rate(optimizer, 4)
    rates = {p: group["lr"] for group in optimizer.param_groups for p in group["params"]}
    for name, parameter in network.named_parameters():
        assert rates[parameter] == (1 if ".backbone." in name else 4)


def test_ranger_is_centralised_radam_with_lookahead():
    layer = torch.nn.Linear(4, 3, bias=False).double()
    rate, decay, beta1, beta2 = 0.05, 0.01, 0.95, 0.999
    optimizer = build_optimizer(
        layer, TrainSettings(optimizer="ranger", learning_rate=rate, weight_decay=decay)
    )
    fast = array(layer.weight).copy()
    slow, first, second = fast.copy(), 0, 0
    for t in range(1, 14):
        layer.weight.grad = torch.randn_like(layer.weight)
        gradient = array(layer.weight.grad) - array(layer.weight.grad).mean(1, keepdims=True)
        optimizer.step()
        first, second = (
            beta1 * first + (1 - beta1) * gradient,
            beta2 * second + (1 - beta2) * gradient**2,
        )
        limit = 2 / (1 - beta2) - 1
        length = limit - 2 * t * beta2**t / (1 - beta2**t)
        update = first / (1 - beta1**t)
        if length >= 5:
            rectify = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
            update = update * math.sqrt(rectify * (1 - beta2**t)) / (np.sqrt(second) + 1e-5)
        fast = fast * (1 - rate * decay) - rate * update
        if t % 6 == 0:
            fast = slow = (slow + fast) / 2
        np.testing.assert_allclose(array(layer.weight), fast, atol=1e-9, err_msg=f"step {t}")
