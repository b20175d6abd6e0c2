"""Choosing the device and the precision."""

import re

import torch
import torch.distributed as distributed

from rgbx.base.errors import RgbxError, first_line
from rgbx.base.parallel import processor_name


def choose_device(name: str) -> torch.device:
    """`auto` is the GPU if there is one."""
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", name):
        raise RgbxError(f"{name!r} is not a device. Give auto, cpu or cuda.")
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu":
        _try_gpu(name)
    return torch.device(name)


def _try_gpu(name: str) -> None:
    """A card that is older than PyTorch's build counts as available, until a kernel runs."""
    try:
        torch.ones(1, device=name).add(1).item()
    except (RuntimeError, AssertionError) as error:  # the second from a build without CUDA
        raise RgbxError(
            f"PyTorch cannot use the GPU {name} ({first_line(error)}). "
            "Mend that, or set the device to cpu."
        ) from None


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else processor_name()


def choose_precision(name: str, device: torch.device) -> torch.dtype:
    """`auto` is the widest-ranging half precision that the hardware computes natively.

    All workers of a training call this together, and get what the weakest of them can do.
    """
    if name != "auto":
        dtype: torch.dtype = getattr(torch, name)
        return dtype
    native = torch.tensor(int(_computes_bfloat16(device)), device=device)
    if distributed.is_initialized():
        distributed.all_reduce(native, distributed.ReduceOp.MIN)
    if native:
        return torch.bfloat16
    return torch.float16 if device.type == "cuda" else torch.float32


def _computes_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return (
        torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.cpu._is_avx512_bf16_supported()
    )


def mixed_precision(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    if dtype == torch.float32:
        return torch.autocast(device.type, enabled=False)
    return torch.autocast(device.type, dtype)


def compiler_problem(device: torch.device) -> str | None:
    """Why `torch.compile` does not work here, as without Triton or a C compiler."""
    from torch._dynamo.exc import TorchDynamoException

    try:
        torch.compile(lambda values: values + 1)(torch.ones(2, device=device))
    except TorchDynamoException as error:
        return first_line(error)
    return None
