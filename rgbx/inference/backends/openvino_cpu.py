"""The fastest backend on a CPU: OpenVINO, with a graph compiled for each working size."""

import threading

import numpy as np
import openvino
import openvino.opset13 as op
from openvino.utils import replace_node

from rgbx.frames.preprocessing import Size
from rgbx.inference.backends.winograd import use_winograd
from rgbx.inference.onnx_network import INPUTS
from rgbx.inference.segmenter import Segmenter
from rgbx.models.folder import ModelConfig

COMPILED_SIZES = 3
"""Each costs a second and its own copy of the weights. Further sizes share one general graph."""
OPTIONS = {
    "INFERENCE_PRECISION_HINT": "f32",  # it would be bfloat16 wherever the processor has that
    "ENABLE_CPU_PINNING": False,  # a pinned thread cannot make way for the program's others
    "NUM_STREAMS": 1,  # with more, OpenVINO 2026.5 now and then compiles a graph wrongly
}


class OpenVinoSegmenter(Segmenter):
    def __init__(self, config: ModelConfig, network: bytes, precision: str = "float32") -> None:
        """`network` is a graph from `network_as_onnx`, which may have been quantised."""
        super().__init__(config)
        self.backend = f"OpenVINO, cpu, {precision}"
        self._float32 = precision == "float32"
        self._core = openvino.Core()
        self._model = self._core.read_model(network)
        _spell_out_float_tests(self._model)
        self._requests: dict[Size | None, openvino.InferRequest] = {}
        self._lock = threading.Lock()

    def logits(self, rgb: np.ndarray, readings: np.ndarray) -> np.ndarray:
        with self._lock:
            return self._request(rgb.shape[:2]).infer([rgb[None], readings[None]])[0][0]

    def _request(self, size: Size | None) -> openvino.InferRequest:
        if size not in self._requests and len(self._requests) >= COMPILED_SIZES:
            size = None
        if size not in self._requests:
            model = self._model.clone()
            if size:
                channels = 3, self.config.inputs.sensor.channels
                model.reshape({n: [1, *size, c] for n, c in zip(INPUTS, channels, strict=True)})
                if self._float32:
                    use_winograd(model)
            compiled = self._core.compile_model(model, "CPU", OPTIONS)
            self._requests[size] = compiled.create_infer_request()
        return self._requests[size]


def _spell_out_float_tests(model: openvino.Model) -> None:
    """0.3.0 exported IsNaN and IsInf, which OpenVINO 2026.5 fuses wrongly without AVX-512."""
    for node in model.get_ops():
        if node.get_type_name() == "IsNaN":
            replace_node(node, op.not_equal(node.input_value(0), node.input_value(0)))
        elif node.get_type_name() == "IsInf":
            infinity = op.constant(np.inf, node.get_input_element_type(0))
            replace_node(node, op.equal(op.abs(node.input_value(0)), infinity))
