"""A network's ONNX graph in INT8, with ranges that are measured on training frames."""

import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from rgbx.frames.sensor import Sensor
from rgbx.inference.onnx_network import INPUTS

POOLING = ("ReduceMean", "ReduceMax", "GlobalAveragePool")
BACKBONE_SCOPE = "/stages."
"""In the names of a backbone's nodes."""
FINE_STRIDE = 4
"""Up to this stride, a second image of more than 8 bits stays in float32. Its signal is the small
differences between neighbours, which 8 bits lose."""


def quantise(
    network: bytes, sensor: Sensor, pairs: Iterable[tuple[np.ndarray, np.ndarray]]
) -> bytes:
    """`pairs` are as `InputSpec.resample` gives them."""
    model = onnx.load_from_string(network)
    chosen = _robust_nodes(model.graph, fine_x=sensor.dtype != "uint8")
    silenced = logging.root.manager.disable
    logging.disable(logging.WARNING)  # it gives general advice through the root logger
    try:
        with tempfile.TemporaryDirectory() as folder:
            quantize_static(
                model,
                Path(folder, "int8.onnx"),
                _Frames(pairs),
                op_types_to_quantize=sorted({node.op_type for node in chosen}),
                nodes_to_quantize=[node.name for node in chosen],
                per_channel=True,
                reduce_range=True,  # 8-bit weights overflow on processors without VNNI
                activation_type=QuantType.QUInt8,
            )
            return Path(folder, "int8.onnx").read_bytes()
    finally:
        logging.disable(silenced)


def _robust_nodes(graph: onnx.GraphProto, fine_x: bool) -> list[onnx.NodeProto]:
    """The layers that make features, with what joins them to the next.

    Those that make logits, gates and offsets cost little and stay in float32. So do the two kinds
    that lose most in 8 bits: depthwise ones, and early ones before an activation other than ReLU.
    """
    readers = defaultdict(set)
    for node in graph.node:
        for name in node.input:
            readers[name].add(node.op_type)
    weights = {tensor.name: tensor.dims for tensor in graph.initializer}
    # For each tensor that is a map of an image: its stride, and whether RGB has reached it.
    maps = {INPUTS[0]: (1, True), INPUTS[1]: (1, False)}
    chosen: dict[str, onnx.NodeProto] = {}
    for node in graph.node:
        sources = [maps[name] for name in node.input if name in maps]
        if not sources or node.op_type in (*POOLING, "Shape"):
            continue
        strides, has_rgb = zip(*sources, strict=True)
        stride = max(strides) * next((a.ints[0] for a in node.attribute if a.name == "strides"), 1)
        maps |= dict.fromkeys(node.output, (stride, any(has_rgb)))
        if node.op_type in ("Conv", "MatMul") and node.input[1] in weights:
            fine = fine_x and not any(has_rgb) and stride <= FINE_STRIDE
            rectified = node.op_type == "Conv" and readers[node.output[0]] <= {"Relu", "Add"}
            late = BACKBONE_SCOPE in node.name and stride > FINE_STRIDE
            depthwise = _is_depthwise(node, weights[node.input[1]])
            wanted = (rectified or late) and not fine and not depthwise
        else:
            wanted = node.op_type in ("Relu", "MaxPool", "Add") and chosen.keys() >= {*node.input}
        if wanted:
            chosen[node.output[0]] = node
    return list(chosen.values())


def _is_depthwise(node: onnx.NodeProto, weight_shape: Sequence[int]) -> bool:
    grouped = any(attribute.name == "group" and attribute.i > 1 for attribute in node.attribute)
    return grouped and weight_shape[1] == 1


class _Frames(CalibrationDataReader):
    def __init__(self, pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        self._feeds = ({INPUTS[0]: rgb[None], INPUTS[1]: x[None]} for rgb, x in pairs)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)
