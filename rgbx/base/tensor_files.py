"""safetensors files with a checksum. Those of releases before 0.5.0 have none."""

import hashlib
import json
from collections.abc import Mapping

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from rgbx.base.errors import RgbxError, first_line

CHECKSUM_KEY = "rgbx.sha256"


def tensors_digest(tensors: Mapping[str, Tensor]) -> str:
    found = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        found.update(name.encode())
        found.update(tensor.cpu().contiguous().unsqueeze(-1).view(torch.uint8).numpy().data)
    return found.hexdigest()


def as_bytes(tensors: Mapping[str, Tensor]) -> bytes:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    return save(plain, {CHECKSUM_KEY: tensors_digest(plain)})


def from_bytes(content: bytes) -> dict[str, Tensor]:
    """The error says only what is wrong."""
    try:
        tensors = load(content)
    except SafetensorError as error:
        raise RgbxError(first_line(error)) from None
    # The library gives the metadata of a path alone. The header is JSON, after its length.
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    checksum = header.get("__metadata__", {}).get(CHECKSUM_KEY)
    if checksum and checksum != tensors_digest(tensors):
        raise RgbxError("it does not match its checksum")
    return tensors
