"""Any timm model with a feature pyramid, cut into four stages that can be run one at a time."""

from functools import partial
from itertools import pairwise
from typing import Any

import timm
import torch
from timm.layers import to_2tuple
from timm.models import FeatureListNet
from torch import Tensor, nn

from rgbx.base.errors import RgbxError, suggest
from rgbx.models.backbone_weights import Pretrained, load_backbone_weights, weights_file

STRIDES = [4, 8, 16]
"""Of the first three stages."""


class BackboneError(RgbxError):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"timm's {name} cannot serve as a backbone: {reason}")


class Backbone(nn.Module):
    """`stages` give features at 1/4, 1/8, 1/16 and 1/`output_stride`, of `channels` channels.

    Sizes are rounded up. `shallow` keeps only the first of each run of residual blocks.
    """

    def __init__(
        self,
        name: str,
        pretrained: Pretrained,
        in_channels: int = 3,
        output_stride: int = 32,
        shallow: bool = False,
    ) -> None:
        super().__init__()
        self.resnet = is_resnet(name)
        model, dilated = _create_model(name, in_channels, output_stride)
        features = _feature_pyramid(model, name)
        if not self.resnet:
            _check_chain(model, list(features.values()), name, in_channels)
        if pretrained is not False:
            load_backbone_weights(model, name, weights_file(name, pretrained), in_channels)
        self.stages = nn.ModuleList(_stages(features))
        self.channels: list[int] = features.feature_info.channels()
        if not dilated:
            _replace_stride_by_dilation(self.stages[3], name)
        _round_sizes_up(self.stages)
        if shallow:
            _drop_later_blocks(self.stages)
        # The papers' ResNets are fed RGB that is normalised by the training split.
        self.rgb_statistics = {} if self.resnet else rgb_statistics(model)

    def forward(self, image: Tensor) -> list[Tensor]:
        features = []
        for stage in self.stages:
            image = stage(image)
            features.append(image)
        return features


def rgb_statistics(model: Any) -> dict[str, list[float]]:
    """The normalisation with which a timm model was trained, in 0..255."""
    return {
        f"rgb_{key}": [round(255 * value, 4) for value in model.pretrained_cfg[key]]
        for key in ("mean", "std")
    }


def check_name(name: str) -> None:
    valid = timm.list_models(pretrained="." in name)
    if name not in valid:
        raise RgbxError(f"{name!r} is not one of timm's models. {suggest(name, valid)}")


def is_resnet(name: str) -> bool:
    check_name(name)
    return name.partition(".")[0] in timm.list_models(module="resnet")


def residual_blocks(module: nn.Module) -> list[nn.Module]:
    """In the order in which they run. timm gives each such block a `drop_path`."""
    if hasattr(module, "drop_path"):
        return [module]
    return [block for child in module.children() for block in residual_blocks(child)]


def _create_model(name: str, in_channels: int, output_stride: int) -> tuple[Any, bool]:
    """The model, and whether timm has given it this `output_stride`."""
    create = partial(timm.create_model, name, num_classes=0, in_chans=in_channels)
    if output_stride == 32:
        return create(), True
    try:
        return create(output_stride=output_stride), True
    except (AssertionError, TypeError, ValueError):
        return create(), False


def _replace_stride_by_dilation(stage: nn.Module, name: str) -> None:
    """For MobileNets, whose last stage halves the size in a single convolution."""
    layers = [layer for layer in stage.modules() if isinstance(layer, nn.Conv2d)]
    strided = [layer for layer in layers if layer.stride == (2, 2)]
    if len(strided) != 1 or strided[0].kernel_size[0] % 2 == 0:
        raise BackboneError(name, "it cannot be dilated. Set network.output_stride to 32.")
    strided[0].stride = (1, 1)
    for layer in layers[layers.index(strided[0]) + 1 :]:
        set_dilation(layer, 2)


def set_dilation(layer: nn.Conv2d, dilation: int) -> None:
    """With the padding that keeps the size. Only odd kernels above 1x1 change."""
    height, width = layer.kernel_size
    if height % 2 and width % 2 and height * width > 1:
        layer.dilation = (dilation, dilation)
        layer.padding = (dilation * (height // 2), dilation * (width // 2))


def _feature_pyramid(model: Any, name: str) -> FeatureListNet:
    """What `features_only` gives, but from a model that still has the names of its weights."""
    levels = list(getattr(model, "feature_info", []))[-4:]
    if [level["reduction"] for level in levels[:-1]] != STRIDES:
        raise BackboneError(name, "it has no feature pyramid with the strides 4, 8, 16 and 32.")
    nested = any("." in level["module"] for level in levels)
    try:
        return FeatureListNet(model, (-4, -3, -2, -1), flatten_sequential=nested)
    except AssertionError:
        raise BackboneError(name, "its stages cannot be run one at a time.") from None


@torch.no_grad()
def _check_chain(model: Any, layers: list[nn.Module], name: str, in_channels: int) -> None:
    """Refuse a model that does more than hand each layer's output to the next."""
    calls = {}
    hooks = [
        layer.register_forward_hook(lambda m, given, result: calls.update({m: (given, result)}))
        for layer in layers
    ]
    try:
        model.eval().forward_features(torch.zeros(1, in_channels, 64, 96))
    except (AssertionError, RuntimeError, ValueError):
        raise BackboneError(name, "it does not take images of any size.") from None
    model.train()
    for hook in hooks:
        hook.remove()
    chained = calls.keys() == set(layers) and all(
        len(calls[second][0]) == 1 and calls[second][0][0] is calls[first][1]
        for first, second in pairwise(layers)
    )
    if not chained:
        raise BackboneError(name, "its stages cannot be run one at a time.")


def _stages(features: FeatureListNet) -> list[nn.Module]:
    """The nesting decides the names of stored weights."""
    ends = [name.replace(".", "_") for name in features.feature_info.module_name()]
    stages: list[nn.Module] = []
    layers: list[nn.Module] = []
    for name, layer in features.items():
        if name not in ends:
            layers.append(layer)
        else:
            stages.append(nn.Sequential(nn.Sequential(*layers), layer) if layers else layer)
            layers = []
    return stages


def _round_sizes_up(stages: nn.Module) -> None:
    """Layers that take whole patches would drop a ragged edge, which padded ones keep."""
    for module in list(stages.modules()):
        for name, layer in list(module.named_children()):
            if type(layer) not in (nn.Conv2d, nn.MaxPool2d, nn.AvgPool2d):
                continue
            kernel, stride, padding = (
                to_2tuple(getattr(layer, key)) for key in ("kernel_size", "stride", "padding")
            )
            rounds_down = padding == (0, 0) and not getattr(layer, "ceil_mode", False)
            if kernel == stride != (1, 1) and rounds_down:
                edge = nn.ReplicationPad2d((0, stride[1] - 1, 0, stride[0] - 1))
                setattr(module, name, nn.Sequential(edge, layer))


def _drop_later_blocks(stages: nn.ModuleList) -> None:
    blocks = residual_blocks(stages)
    for module in list(stages.modules()):
        names = [name for name, child in module.named_children() if child in blocks]
        for name in names[1:]:
            if getattr(getattr(module, name), "has_skip", True):  # the others change the shape
                setattr(module, name, nn.Identity())
