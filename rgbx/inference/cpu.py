"""The tuned path on a processor: OpenVINO, with a graph compiled for each working size."""

import threading
from queue import LifoQueue
from typing import Any

import numpy as np
import openvino

from rgbx.data.inputs import Size
from rgbx.inference.onnx_network import INPUTS
from rgbx.inference.segmenter import Segmenter
from rgbx.inference.stored import ModelConfig
from rgbx.inference.winograd import use_winograd

TUNED_SIZES = 3
"""Each costs a second and its own copy of the weights. Further sizes share one general graph."""
OPTIONS = {
    "INFERENCE_PRECISION_HINT": "f32",  # it would be bfloat16 wherever the processor has that
    "ENABLE_CPU_PINNING": False,  # a pinned thread cannot make way for the program's others
}


class CpuSegmenter(Segmenter):
    def __init__(self, config: ModelConfig, network: bytes, precision: str = "float32") -> None:
        """`network` is a graph from `network_as_onnx`, which may have been quantised."""
        super().__init__(config)
        self.runtime = f"OpenVINO, cpu, {precision}"
        self._exact = precision == "float32"
        self._core = openvino.Core()
        self._model = self._core.read_model(network)
        self._options: dict[str, Any] = {"PERFORMANCE_HINT": "LATENCY"}
        self._idle: dict[Size | None, LifoQueue[openvino.InferRequest]] = {}
        self._compiling = threading.Lock()

    def share_among(self, threads: int) -> None:
        # A frame on all cores would wait at every layer for the core that is decoding.
        options = {"PERFORMANCE_HINT": "THROUGHPUT", "NUM_STREAMS": threads}
        with self._compiling:
            if options != self._options:
                self._options, self._idle = options, {}

    def logits(self, rgb: np.ndarray, readings: np.ndarray) -> np.ndarray:
        with self._compiling:
            idle = self._requests(rgb.shape[:2])
        request = idle.get()
        try:
            return request.infer([rgb[None], readings[None]])[0][0]
        finally:
            idle.put(request)

    def _requests(self, size: Size | None) -> LifoQueue[openvino.InferRequest]:
        if size not in self._idle and len(self._idle) >= TUNED_SIZES:
            size = None
        if size not in self._idle:
            model = self._model.clone()
            if size:
                channels = 3, self.config.inputs.sensor.channels
                model.reshape({n: [1, *size, c] for n, c in zip(INPUTS, channels, strict=True)})
                if self._exact:
                    use_winograd(model)
            compiled = self._core.compile_model(model, "CPU", self._options | OPTIONS)
            self._idle[size] = LifoQueue()
            for _ in range(self._options.get("NUM_STREAMS", 1)):
                self._idle[size].put(compiled.create_infer_request())
        return self._idle[size]
