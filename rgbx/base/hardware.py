"""Choosing the device and the precision."""

import re

import torch

from rgbx.base.errors import RgbxError


def choose_device(name: str) -> torch.device:
    """`auto` is the GPU if there is one."""
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", name):
        raise RgbxError(f"{name!r} is not a device. Give auto, cpu or cuda.")
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise RgbxError(f"The device is {name}, but PyTorch finds no GPU. Set it to auto or cpu.")
    return torch.device(name)


def choose_precision(name: str, device: torch.device) -> torch.dtype:
    """`auto` is the widest-ranging half precision that the hardware computes natively."""
    if name != "auto":
        dtype: torch.dtype = getattr(torch, name)
        return dtype
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    native = (
        torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.cpu._is_avx512_bf16_supported()
    )
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    if dtype == torch.float32:
        return torch.autocast(device.type, enabled=False)
    return torch.autocast(device.type, dtype)
