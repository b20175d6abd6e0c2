"""The exported graph: from raw sensor values, through the network, to the mask."""

import numpy as np
import onnx
from onnx import helper

from rgbx.base.version import VERSION
from rgbx.export.nodes import Nodes
from rgbx.export.preprocessing import write_preprocessing
from rgbx.inference.exported import MODEL_KEY, PRECISION_KEY
from rgbx.inference.onnx_network import OUTPUT
from rgbx.models.folder import ModelConfig


def whole_graph(config: ModelConfig, network: bytes, precision: str) -> onnx.ModelProto:
    model = onnx.load_from_string(network)
    graph, sensor, labels = model.graph, config.inputs.sensor, config.labels
    before, after = Nodes("read"), Nodes("mask")
    write_preprocessing(before, config.inputs, config.scale)
    logits = after.Transpose(OUTPUT, perm=[0, 3, 1, 2])
    shape = after.Concat(after.Shape(logits, end=2), after.Shape("rgb", end=2), axis=0)
    logits = after.Resize(logits, "", "", shape, mode="linear")
    indices = after.Squeeze(after.ArgMax(logits, axis=1, keepdims=0), [0])
    after.Gather(np.array(labels.ids, labels.id_type), indices, output="mask")

    nodes = [*before.written, *graph.node, *after.written]
    # The network's own ends stay described, so that it can be cut out again.
    ends = [*graph.input, *graph.output]
    for field in ("node", "input", "output", "value_info"):
        graph.ClearField(field)
    graph.node.extend(nodes)
    graph.value_info.extend(ends)
    x_shape = ["x_height", "x_width", *([sensor.channels] if sensor.channels > 1 else [])]
    graph.input.append(_described("rgb", np.dtype("uint8"), ["height", "width", 3]))
    graph.input.append(_described("x", np.dtype(sensor.dtype), x_shape))
    graph.output.append(_described("mask", labels.id_type, ["height", "width"]))
    model.producer_name, model.producer_version = "rgbx", VERSION
    helper.set_model_props(model, {MODEL_KEY: config.as_json(), PRECISION_KEY: precision})
    return model


def _described(name: str, dtype: np.dtype, shape: list) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
