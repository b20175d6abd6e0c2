"""The ways to run a network that are timed side by side."""

import copy
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rgbx.base.hardware import mixed_precision
from rgbx.bench.workload import Workload
from rgbx.frames.preprocessing import Size
from rgbx.frames.tensors import Normalise, to_tensor
from rgbx.inference.backends.cuda_graph import CudaGraphSegmenter
from rgbx.inference.loading import segmenter_for
from rgbx.inference.onnx_network import network_as_onnx
from rgbx.inference.segmenter import Segmenter
from rgbx.models.network import FusionNetwork, upsample

PLAIN = "Plain PyTorch"


class Runtime(NamedTuple):
    name: str
    network: Callable[[], object]
    """From inputs that lie ready on the device, until the device has finished."""
    whole: Callable[[], np.ndarray]
    """From the sensors' arrays on the host to a mask on the host."""


class _WithFullLogits(nn.Module):
    """The network's `forward`, but to the frame's size where that is not the working size."""

    def __init__(self, network: FusionNetwork, size: Size) -> None:
        super().__init__()
        self.network, self.size = copy.deepcopy(network), size

    def forward(self, rgb: Tensor, x: Tensor) -> Tensor:
        return upsample(self.network.heads(rgb, x).logits, self.size)


class Runtimes:
    """The stock ones give class indices, and rgbx's own give ids."""

    def __init__(self, workload: Workload, rgb: np.ndarray, x: np.ndarray, device: torch.device):
        self._config, self._network = workload
        self._pair, self._device = (rgb, x), device
        self._normalise = Normalise(self._config.inputs).to(device)

    def stock(self, compiled: bool) -> Iterator[Runtime]:
        """On a GPU, `compiled` adds torch.compile, which takes minutes to start."""
        yield self._torch(PLAIN, torch.contiguous_format, torch.float32)
        if self._device.type == "cuda":
            yield self._torch("PyTorch, channels-last, float16", torch.channels_last, torch.float16)
            if compiled:
                name = "torch.compile, float16, CUDA graphs"
                yield self._torch(name, torch.channels_last, torch.float16, compiled=True)
            return
        import onnxruntime
        import openvino

        yield self._torch("PyTorch, channels-last", torch.channels_last, torch.float32)
        file: Any = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                self._module(), self._inputs(), file, dynamo=False, input_names=["rgb", "x"]
            )
        session = onnxruntime.InferenceSession(file.getvalue(), providers=["CPUExecutionProvider"])
        yield self._converted("ONNX Runtime", lambda feed: session.run(None, feed))
        core = openvino.Core()

        def on_openvino(name: str, precision: str) -> Runtime:
            model, options = (
                core.read_model(file.getvalue()),
                {"INFERENCE_PRECISION_HINT": precision},
            )
            return self._converted(name, core.compile_model(model, "CPU", options))

        yield on_openvino("OpenVINO", "f32")
        if "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
            with suppress(RuntimeError):  # it lacks kernels for some backbones
                yield on_openvino("OpenVINO, bfloat16", "bf16")

    def own(self) -> Iterator[Runtime]:
        config = self._config
        yield self._own("rgbx", segmenter_for(config, copy.deepcopy(self._network), self._device))
        if self._device.type == "cpu":
            from rgbx.export.quantise import quantise
            from rgbx.inference.backends.openvino_cpu import OpenVinoSegmenter

            in_float32 = network_as_onnx(config.inputs, self._network)
            network = quantise(in_float32, config.inputs.sensor, [self._working()])
            yield self._own("rgbx, INT8", OpenVinoSegmenter(config, network, "int8"))

    def _own(self, name: str, segmenter: Segmenter) -> Runtime:
        working, size = self._working(), self._pair[0].shape[:2]

        def network() -> None:
            if not isinstance(segmenter, CudaGraphSegmenter):
                segmenter.logits(*working)
            elif replay := segmenter.replay(*working, size):
                replay.graph.replay()
                torch.cuda.synchronize()

        segmenter.predict(*self._pair)
        return Runtime(name, network, lambda: segmenter.predict(*self._pair))

    def _torch(
        self, name: str, layout: torch.memory_format, dtype: torch.dtype, compiled: bool = False
    ) -> Runtime:
        module = self._module().to(self._device, memory_format=layout)  # type: ignore[call-overload]
        if compiled:
            module.compile(mode="reduce-overhead", dynamic=False)
        ready = self._inputs(layout)

        def logits(inputs: tuple[Tensor, ...]) -> Tensor:
            with torch.no_grad(), mixed_precision(self._device, dtype):
                return module(*inputs)

        def network() -> None:
            logits(ready)
            if self._device.type == "cuda":
                torch.cuda.synchronize()

        return Runtime(
            name, network, lambda: logits(self._inputs(layout)).argmax(1)[0].cpu().numpy()
        )

    def _converted(self, name: str, run: Callable[[dict[str, np.ndarray]], Any]) -> Runtime:
        def feed() -> dict[str, np.ndarray]:
            return dict(zip(("rgb", "x"), map(Tensor.numpy, self._inputs()), strict=True))

        ready = feed()
        return Runtime(name, lambda: run(ready), lambda: run(feed())[0][0].argmax(0))

    def _module(self) -> nn.Module:
        return _WithFullLogits(self._network, self._pair[0].shape[:2]).eval()

    def _working(self) -> tuple[np.ndarray, np.ndarray]:
        return self._config.inputs.resample(*self._pair, self._config.scale)

    def _inputs(self, layout: torch.memory_format = torch.contiguous_format) -> tuple[Tensor, ...]:
        batch = (to_tensor(image, self._device)[None] for image in self._working())
        return tuple(image.contiguous(memory_format=layout) for image in self._normalise(*batch))
