"""Optimisers and learning-rate schedules."""

import math
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

from rgbx.models.backbone import Backbone
from rgbx.models.network import FusionModule
from rgbx.training.settings import TrainSettings

SGD_MOMENTUM = 0.9


def build_optimizer(network: nn.Module, settings: TrainSettings) -> torch.optim.Optimizer:
    groups = _parameter_groups(network, settings)
    rate, decay = settings.learning_rate, settings.weight_decay
    if settings.optimizer == "adamw":
        return torch.optim.AdamW(groups, rate, weight_decay=decay, fused=True)
    if settings.optimizer == "sgd":
        return _sgd(groups, rate, decay)
    from pytorch_optimizer import Ranger  # takes a second to import

    return Ranger(
        groups,
        rate,
        betas=(0.95, 0.999),
        alpha=0.5,
        k=6,
        use_gc=True,
        weight_decay=decay,
        eps=1e-5,
        # As the original does. Without it this library's first five steps go uphill.
        degenerated_to_sgd=True,
    )


def _sgd(groups: list[dict[str, Any]], rate: float, decay: float) -> torch.optim.SGD:
    optimizer = torch.optim.SGD(groups, rate, SGD_MOMENTUM, weight_decay=decay, fused=True)
    # Its own momentum stays uninitialised if the first step is skipped, as float16's often is.
    for parameter in (parameter for group in groups for parameter in group["params"]):
        optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return optimizer


def _parameter_groups(network: nn.Module, settings: TrainSettings) -> list[dict[str, Any]]:
    """Checkpoints number the parameters in this order: the backbones' last, whatever the shares."""

    def within(kind: type[nn.Module]) -> set[nn.Parameter]:
        modules = (module for module in network.modules() if isinstance(module, kind))
        return {parameter for module in modules for parameter in module.parameters()}

    in_backbone = within(Backbone)
    shares = dict.fromkeys(within(FusionModule), settings.fusion_rate_factor)
    shares |= dict.fromkeys(in_backbone, settings.backbone_rate_factor)
    learning = (parameter for parameter in network.parameters() if parameter.requires_grad)
    ordered = sorted(learning, key=lambda parameter: parameter in in_backbone)
    runs = groupby(ordered, key=lambda parameter: shares.get(parameter, 1.0))
    return [{"params": list(parameters), "share": share} for share, parameters in runs]


def restore_optimizer(optimizer: torch.optim.Optimizer, saved: dict[str, Any]) -> None:
    """The groups and their shares stay, since an earlier release may have saved others."""
    saved_group = {number: group for group in saved["param_groups"] for number in group["params"]}
    groups = [
        saved_group[own["params"][0]] | {"params": own["params"], "share": own["share"]}
        for own in optimizer.state_dict()["param_groups"]
    ]
    numbered = {int(number): values for number, values in saved["state"].items()}
    optimizer.load_state_dict({"state": numbered, "param_groups": groups})
    # Fused optimisers take a parameter's memory layout for that of its moments.
    for parameter, values in optimizer.state.items():
        for name, value in values.items():
            if isinstance(value, Tensor) and value.shape == parameter.shape:
                values[name] = torch.empty_like(parameter).copy_(value)


def learning_rate(settings: TrainSettings, step: int, steps: int) -> float:
    """The rate for step 0 to `steps` - 1. It would reach zero at `steps`."""
    done = step / steps
    if settings.schedule == "cosine":
        decay = (1 + math.cos(math.pi * done)) / 2
    else:
        decay = (1 - done) ** settings.poly_power
    rise = min(1, (step + 1) / max(1, settings.warmup * steps))
    return settings.learning_rate * rise * decay


def set_learning_rate(optimizer: torch.optim.Optimizer, rate: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = rate * group["share"]
