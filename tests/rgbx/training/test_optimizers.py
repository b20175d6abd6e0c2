import math

import numpy as np
import pytest
import torch

from rgbx.training.checkpoints import pack, unpack
from rgbx.training.optimizers import (
    build_optimizer,
    learning_rate,
    restore_optimizer,
    set_learning_rate,
)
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


def rates_of(optimizer, rate):
    set_learning_rate(optimizer, rate)
    return {p: group["lr"] for group in optimizer.param_groups for p in group["params"]}


@pytest.mark.parametrize(
    ("model", "backbone", "fusion"),
    [
        ("lrfnet", ".backbone.", ("spatial_fusion", "context_fusion")),
        ("glpnet", "_stream.", ("local_fusion", "global_fusion")),
    ],
)
def test_backbones_and_fusion_modules_get_their_shares_of_the_rate(model, backbone, fusion):
    network = architecture(model).build(3, 1, pretrained=False)
    settings = TrainSettings(backbone_rate_factor=0.25, fusion_rate_factor=0.5)
    rates = rates_of(build_optimizer(network, settings), 4)
    assert set(rates.values()) == {1, 2, 4}
    for name, parameter in network.named_parameters():
        assert rates[parameter] == (1 if backbone in name else 2 if name.startswith(fusion) else 4)


def test_a_state_that_was_saved_without_a_fusion_rate_goes_to_the_same_parameters():
    network = architecture("glpnet").build(3, 1, pretrained=False)
    named = dict(network.named_parameters())
    groups = [
        {"params": [p for name, p in named.items() if ("_stream." in name) == inside], "share": 1}
        for inside in (False, True)
    ]  # as 0.3.0 had them
    earlier = torch.optim.AdamW(groups)
    for parameter in named.values():
        parameter.grad = torch.randn_like(parameter)
    earlier.step()
    optimizer = build_optimizer(network, TrainSettings(fusion_rate_factor=0.5))
    restore_optimizer(optimizer, unpack(pack(earlier.state_dict())))
    assert rates_of(optimizer, 4)[network.local_fusion.offsets.weight] == 2
    for parameter in named.values():
        torch.testing.assert_close(optimizer.state[parameter], earlier.state[parameter])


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


def test_sgd_starts_from_no_momentum_after_a_skipped_first_step():
    layer = torch.nn.Linear(64, 1, bias=False)
    start = layer.weight.detach().clone()
    settings = TrainSettings(optimizer="sgd", learning_rate=0.5, weight_decay=0)
    optimizer, scaler = build_optimizer(layer, settings), torch.amp.GradScaler("cpu")
    torch.use_deterministic_algorithms(True)  # it fills uninitialised memory with NaN
    try:
        for gradient in (math.inf, 1, 1):
            optimizer.zero_grad()
            scaler.scale((gradient * layer.weight).sum()).backward()
            scaler.step(optimizer)
            scaler.update()
    finally:
        torch.use_deterministic_algorithms(False)
    torch.testing.assert_close(layer.weight, start - 0.5 * (1 + 1.9))
