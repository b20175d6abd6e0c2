"""The rewritten network as an ONNX graph for any working size."""

import io
import warnings
from typing import TYPE_CHECKING

from rgbx.frames.preprocessing import InputSpec

if TYPE_CHECKING:
    from rgbx.models.network import FusionNetwork

OPSET = 18
INPUTS, OUTPUT = ["working_rgb", "working_x"], "logits"
"""As `InferenceNetwork` takes and gives them, with N = 1."""


def network_as_onnx(inputs: InputSpec, network: "FusionNetwork") -> bytes:
    import torch

    from rgbx.inference.rewrite import InferenceNetwork

    example = torch.zeros(1, 64, 96, 3).byte(), torch.zeros(1, 64, 96, inputs.sensor.channels)
    sizes = {name: {1: "working_height", 2: "working_width"} for name in INPUTS}
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter, since `load` waits for this and the newer one is five times slower.
        torch.onnx.export(
            InferenceNetwork(inputs, network),
            example,
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            input_names=INPUTS,
            output_names=[OUTPUT],
            dynamic_axes=sizes | {OUTPUT: {1: "coarse_height", 2: "coarse_width"}},
        )
    return file.getvalue()
