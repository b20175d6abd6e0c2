"""The registry's form of a model. MLflow stores this file as it is, so nothing is pickled."""

from typing import Any

import numpy as np
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext
from mlflow.types.type_hints import TypeFromExample

import rgbx


class RegisteredModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self.segmenter = rgbx.load(context.artifacts["model"])

    def predict(self, context: Any, model_input: TypeFromExample, params: Any = None) -> np.ndarray:
        """`{"rgb": (H, W, 3) uint8, "x": (H, W)}` to an (H, W) mask."""
        if not isinstance(model_input, dict) or "rgb" not in model_input:
            raise rgbx.RgbxError('Give {"rgb": (H, W, 3) uint8, "x": (H, W)}.')
        # As arrays, so that a request cannot name a file on the server.
        x = np.asarray(model_input["x"]) if "x" in model_input else None
        return self.segmenter.predict(np.asarray(model_input["rgb"]), x)


set_model(RegisteredModel())
