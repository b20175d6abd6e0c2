"""timm ResNets as four stages, and their ImageNet weights."""

from pathlib import Path
from typing import Any

import timm
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from timm.models import adapt_input_conv
from torch import Tensor, nn

from rgbx.base.errors import RgbxError, suggest

Pretrained = bool | str | Path
"""True for timm's ImageNet weights, False for a random start, or a safetensors file."""

WEIGHTS_FILE = "model.safetensors"


class Backbone(nn.Module):
    """`stages` give features at 1/4, 1/8, 1/16 and 1/`output_stride`, of `channels` channels."""

    def __init__(
        self,
        name: str,
        pretrained: Pretrained,
        in_channels: int = 3,
        output_stride: int = 32,
        blocks: int | None = None,
    ) -> None:
        """`blocks` keeps only so many of each stage's first blocks; None keeps all."""
        super().__init__()
        check_backbone(name)
        resnet: Any = timm.create_model(
            name, num_classes=0, in_chans=in_channels, output_stride=output_stride
        )
        if pretrained is not False:
            _load_weights(resnet, name, weights_file(name, pretrained), in_channels)
        stem = nn.Sequential(resnet.conv1, resnet.bn1, resnet.act1, resnet.maxpool)
        layers = [getattr(resnet, f"layer{stage}")[:blocks] for stage in (1, 2, 3, 4)]
        self.stages = nn.ModuleList([nn.Sequential(stem, layers[0]), *layers[1:]])
        self.channels: list[int] = [stage["num_chs"] for stage in resnet.feature_info[1:]]

    def forward(self, image: Tensor) -> list[Tensor]:
        features = []
        for stage in self.stages:
            image = stage(image)
            features.append(image)
        return features


def check_backbone(name: str) -> None:
    tagged = timm.list_models(module="resnet", pretrained=True)
    valid = tagged if "." in name else timm.list_models(module="resnet")
    if name not in valid:
        raise RgbxError(f"{name!r} is not one of timm's ResNets. {suggest(name, valid)}")


def weights_file(name: str, pretrained: Pretrained) -> Path:
    """The given file, or timm's weights from the Hugging Face cache, downloaded if absent."""
    if not isinstance(pretrained, bool):
        if not Path(pretrained).is_file():
            raise RgbxError(f"The backbone weights {pretrained} do not exist.")
        return Path(pretrained)
    config = timm.get_pretrained_cfg(name)
    repository = config.hf_hub_id if config else None
    cure = (
        "Set `pretrained` to the path of a safetensors file with its weights, "
        "or to false for a random start."
    )
    if not repository:
        raise RgbxError(f"timm publishes no weights for {name}. {cure}")
    cached = try_to_load_from_cache(repository, WEIGHTS_FILE)
    try:
        return Path(
            cached if isinstance(cached, str) else hf_hub_download(repository, WEIGHTS_FILE)
        )
    except Exception as error:  # the hub raises errors of several HTTP libraries
        raise RgbxError(
            f"The ImageNet weights of {name} could not be downloaded ({type(error).__name__}). "
            f"{cure} The file is https://huggingface.co/{repository}/resolve/main/{WEIGHTS_FILE}"
        ) from None


def _load_weights(resnet: nn.Module, name: str, path: Path, in_channels: int) -> None:
    try:
        weights = {k: v.float() for k, v in load_file(path).items() if not k.startswith("fc.")}
    except SafetensorError:
        raise RgbxError(f"{path} is not a safetensors file. rgbx loads no pickles.") from None
    first_convolution = next(iter(resnet.state_dict()))
    try:
        weights[first_convolution] = adapt_input_conv(in_channels, weights[first_convolution])
        resnet.load_state_dict(weights)
    except (KeyError, RuntimeError):
        raise RgbxError(f"{path} does not hold the weights of timm's {name}.") from None
