"""A backbone's published weights, from the Hugging Face hub or from a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import timm
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from timm.models import adapt_input_conv

from rgbx.base.errors import RgbxError

Pretrained = bool | str | Path
"""True for timm's weights, False for a random start, or a safetensors file."""


HUB_FILE = "model.safetensors"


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
    cached = try_to_load_from_cache(repository, HUB_FILE)
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, HUB_FILE))
    except Exception as error:  # the hub raises errors of several HTTP libraries
        raise RgbxError(
            f"The weights of {name} could not be downloaded ({type(error).__name__}). "
            f"{cure} The file is https://huggingface.co/{repository}/resolve/main/{HUB_FILE}"
        ) from None


def load_backbone_weights(model: Any, name: str, path: Path, in_channels: int) -> None:
    """Into a timm model without its classifier. Every other tensor must fit."""
    try:
        weights = {key: tensor.float() for key, tensor in load_file(path).items()}
    except SafetensorError:
        raise RgbxError(f"{path} is not a safetensors file. rgbx loads no pickles.") from None
    own = model.state_dict().keys()
    heads = {layer.partition(".")[0] for layer in _layers(model.pretrained_cfg["classifier"])}
    weights = {k: v for k, v in weights.items() if k in own or k.partition(".")[0] not in heads}
    try:
        for layer in _layers(model.pretrained_cfg["first_conv"]):
            weights[f"{layer}.weight"] = adapt_input_conv(in_channels, weights[f"{layer}.weight"])
        model.load_state_dict(weights)
    except (KeyError, RuntimeError):
        raise RgbxError(f"{path} does not hold the weights of timm's {name}.") from None


def _layers(names: str | Sequence[str] | None) -> Sequence[str]:
    return [names] if isinstance(names, str) else names or []
