"""A copy of a network that computes the same logits with less work, and cannot be trained."""

import copy
from collections import Counter
from typing import Any

import torch
from timm.layers import BatchNormAct2d, Conv2dSame
from torch import Tensor, nn
from torch.autograd.graph import Node
from torch.nn.utils import fuse_conv_bn_eval

from rgbx.frames.preprocessing import InputSpec
from rgbx.frames.tensors import Normalise
from rgbx.models.network import FusionNetwork

FOLDABLE = (nn.Conv2d, Conv2dSame, nn.BatchNorm2d, BatchNormAct2d)
"""Not their other subclasses, which may do anything to their weights."""


class InferenceNetwork(nn.Module):
    """uint8 RGB (N, h, w, 3) and readings (N, h, w, C) to coarse logits, with classes last."""

    def __init__(
        self, inputs: InputSpec, network: FusionNetwork, dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__()
        self.normalise, self.dtype = Normalise(inputs), dtype
        self.network = copy.deepcopy(network).cpu().requires_grad_(False)
        self.eval()
        self.network.simplify()
        _fold_batch_norm(self.network, inputs.sensor.channels)
        _spell_out_ragged_pooling(self.network)
        self.network.to(dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, rgb: Tensor, readings: Tensor) -> Tensor:
        rgb, x = self.normalise(rgb.float(), readings)
        logits = self.network.heads(rgb.to(self.dtype), x.to(self.dtype)).logits
        # The zero keeps an exporter from dropping an input that a network does not read.
        return logits.permute(0, 2, 3, 1).float() + 0 * x[:, :1, :1, :1]


def _spell_out_ragged_pooling(network: nn.Module) -> None:
    """The shortcuts of ResNet-D. At an odd size, OpenVINO gets their last row and column wrong."""
    for module in list(network.modules()):
        for name, pool in module.named_children():
            if (
                type(pool) is nn.AvgPool2d
                and pool.ceil_mode
                and pool.kernel_size == pool.stride == 2
            ):
                repeated_edge = nn.ReplicationPad2d((0, 1, 0, 1))
                setattr(module, name, nn.Sequential(repeated_edge, nn.AvgPool2d(2)))


def _fold_batch_norm(network: FusionNetwork, x_channels: int) -> None:
    pairs = _foldable_pairs(network, x_channels)
    replacements: dict[nn.Module, nn.Module] = {}
    for convolution, norm in pairs:
        replacements[convolution] = fuse_conv_bn_eval(convolution, norm)
        replacements[norm] = norm.act if isinstance(norm, BatchNormAct2d) else nn.Identity()
    for module in list(network.modules()):
        for name, child in list(module.named_children()):
            if child in replacements:
                setattr(module, name, replacements[child])


@torch.inference_mode(False)
@torch.enable_grad()
def _foldable_pairs(network: FusionNetwork, x_channels: int) -> list[tuple[Any, Any]]:
    """Each convolution whose output only a BN reads, by the autograd graph of one small pass."""
    makers: dict[Node, nn.Module] = {}
    pairs: list[tuple[Node, nn.Module]] = []
    calls: Counter[nn.Module] = Counter()

    def record(layer: nn.Module, inputs: Any, output: Any) -> None:
        calls[layer] += 1
        if isinstance(layer, nn.Conv2d):
            makers[output.grad_fn] = layer
        else:
            pairs.append((inputs[0].grad_fn, layer))

    layers = [layer for layer in network.modules() if type(layer) in FOLDABLE]
    hooks = [layer.register_forward_hook(record) for layer in layers]
    images = (torch.zeros(1, channels, 32, 32, requires_grad=True) for channels in (3, x_channels))
    readers = _count_readers(network.heads(*images).logits)
    for hook in hooks:
        hook.remove()
    return [
        (makers[node], norm)
        for node, norm in pairs
        if node in makers and readers[node] == calls[makers[node]] == calls[norm] == 1
    ]


def _count_readers(result: Tensor) -> Counter[Node]:
    """For each operation that leads to `result`, how many others read its output."""
    readers: Counter[Node] = Counter()
    waiting: list[Any] = [result.grad_fn]
    while waiting:
        for source, _ in waiting.pop().next_functions:
            readers[source] += 1
            if source is not None and readers[source] == 1:
                waiting.append(source)
    return readers
