"""Optimisers and learning-rate schedules."""

import math

import torch
from torch import nn

from rgbx.models.backbone import Backbone
from rgbx.training.settings import TrainSettings

SGD_MOMENTUM = 0.9


def build_optimizer(network: nn.Module, settings: TrainSettings) -> torch.optim.Optimizer:
    backbones = [module for module in network.modules() if isinstance(module, Backbone)]
    in_backbone = {parameter for backbone in backbones for parameter in backbone.parameters()}
    rate, decay = settings.learning_rate, settings.weight_decay
    groups = [
        {"params": [p for p in network.parameters() if p not in in_backbone], "share": 1.0},
        {
            "params": [p for p in network.parameters() if p in in_backbone],
            "share": settings.backbone_rate_factor,
        },
    ]
    if settings.optimizer == "adamw":
        return torch.optim.AdamW(groups, rate, weight_decay=decay, fused=True)
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups, rate, SGD_MOMENTUM, weight_decay=decay, fused=True)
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
