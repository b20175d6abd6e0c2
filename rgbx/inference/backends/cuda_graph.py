"""The fastest backend on a GPU: half precision, compiled, and replayed as one CUDA graph."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch._dynamo.exc import TorchDynamoException

from rgbx.frames.preprocessing import Size
from rgbx.frames.tensors import to_tensor
from rgbx.inference.backends.eager import EagerSegmenter
from rgbx.inference.rewrite import InferenceNetwork
from rgbx.models.folder import ModelConfig
from rgbx.models.network import FusionNetwork, upsample

COMPILED_SIZES = 3
"""Each is compiled, which is slow. Further sizes run uncompiled."""
OVERFLOW = 255
"""No class has this index."""
WARM_UP_CALLS = 3


def device_mask(network: InferenceNetwork, size: Size, rgb: Tensor, readings: Tensor) -> Tensor:
    """uint8 class indices at `size`; OVERFLOW throughout if half precision did not suffice."""
    logits = network(rgb[None], readings[None]).permute(0, 3, 1, 2)
    return torch.where(
        logits.isfinite().all(), upsample(logits, size)[0].argmax(0), OVERFLOW
    ).byte()


class CudaGraphSegmenter(EagerSegmenter):
    """Confidences, and frames that overflow float16, come from the float32 network."""

    def __init__(self, config: ModelConfig, network: FusionNetwork, device: torch.device) -> None:
        super().__init__(config, network, device)
        self.backend = "PyTorch, cuda, float16, compiled"
        # Not bfloat16, whose three fewer bits would change several times as many pixels.
        self._half = InferenceNetwork(config.inputs, network, torch.float16).to(device)
        self._replays: dict[tuple[Size, Size], Replay] = {}
        self._lock = threading.Lock()

    def indices(self, rgb: np.ndarray, readings: np.ndarray, size: Size) -> np.ndarray:
        with self._lock, torch.cuda.device(self.device), torch.no_grad():
            if replay := self.replay(rgb, readings, size):
                mask = replay(rgb, readings)
            else:
                pair = (to_tensor(image, self.device) for image in (rgb, readings))
                mask = device_mask(self._half, size, *pair).cpu().numpy()
            return super().indices(rgb, readings, size) if mask[0, 0] == OVERFLOW else mask

    def replay(self, rgb: np.ndarray, readings: np.ndarray, size: Size) -> "Replay | None":
        key = rgb.shape[:2], size
        if key not in self._replays and len(self._replays) < COMPILED_SIZES:
            compiled = partial(torch.compile(device_mask, dynamic=False), self._half, size)
            try:
                self._replays[key] = Replay(compiled, self.device, rgb, readings)
            except TorchDynamoException:  # as on a robot that has no Triton or no C compiler
                self.backend = "PyTorch, cuda, float16"
                uncompiled = partial(device_mask, self._half, size)
                self._replays[key] = Replay(uncompiled, self.device, rgb, readings)
        return self._replays.get(key)


@contextmanager
def fastest_convolutions() -> Iterator[None]:
    """`cudnn.flags` would raise in a program that has set `fp32_precision`."""
    before, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, True
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = before


class Replay:
    """A function of tensors of fixed sizes, recorded once and then launched as a whole."""

    def __init__(
        self, function: Callable[..., Tensor], device: torch.device, *example: np.ndarray
    ) -> None:
        self._inputs = [to_tensor(array, device) for array in example]
        self._staged = [tensor.cpu().pin_memory() for tensor in self._inputs]
        side = torch.cuda.Stream(device)  # PyTorch's own for captures lies on the first GPU used
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side), fastest_convolutions():
            for _ in range(WARM_UP_CALLS):
                function(*self._inputs)
            self.graph = torch.cuda.CUDAGraph()
            # Thread-local, so that a program's other threads may use the GPU meanwhile.
            with torch.cuda.graph(self.graph, stream=side, capture_error_mode="thread_local"):
                self._output = function(*self._inputs)
        torch.cuda.current_stream().wait_stream(side)
        self._result = self._output.cpu().pin_memory()

    def __call__(self, *arrays: np.ndarray) -> np.ndarray:
        for array, staged, tensor in zip(arrays, self._staged, self._inputs, strict=True):
            np.copyto(staged.numpy(), array)
            tensor.copy_(staged, non_blocking=True)
        self.graph.replay()
        self._result.copy_(self._output, non_blocking=True)
        torch.cuda.current_stream().synchronize()
        return self._result.numpy().copy()
