"""A copy of a network that computes the same logits with less work, and cannot be trained."""

import copy
from itertools import pairwise

import torch
from timm.models.resnet import BasicBlock, Bottleneck
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from rgbx.frames.preprocessing import InputSpec
from rgbx.frames.tensors import Normalise
from rgbx.models.network import FusionNetwork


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
        _fold_batch_norm(self.network)
        _spell_out_ragged_pooling(self.network)
        self.network.to(dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, rgb: Tensor, readings: Tensor) -> Tensor:
        rgb, x = self.normalise(rgb.float(), readings)
        logits = self.network.heads(rgb.to(self.dtype), x.to(self.dtype)).logits
        # The zero keeps an exporter from dropping an input that a network does not read.
        return logits.permute(0, 2, 3, 1).float() + 0 * x[:, :1, :1, :1]


def _fold_batch_norm(network: nn.Module) -> None:
    for module in list(network.modules()):
        # In these, a BN that is declared after a convolution also runs right after it.
        if isinstance(module, nn.Sequential | BasicBlock | Bottleneck):
            for (first, conv), (second, norm) in pairwise(list(module.named_children())):
                if isinstance(conv, nn.Conv2d) and type(norm) is nn.BatchNorm2d:
                    setattr(module, first, fuse_conv_bn_eval(conv, norm))
                    setattr(module, second, nn.Identity())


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
