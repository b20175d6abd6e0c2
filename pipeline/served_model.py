"""The registry's form of a model. MLflow stores this file as it is, so nothing is pickled."""

from typing import Any

import numpy as np
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext

import rgbx


class RegisteredModel(PythonModel):
    _skip_type_hint_validation = True

    def load_context(self, context: PythonModelContext) -> None:
        self.segmenter = rgbx.load(context.artifacts["model"])

    def predict(self, context: Any, model_input: Any, params: Any = None) -> np.ndarray:
        """`{"rgb": (H, W, 3) uint8, "x": (H, W)}` to an (H, W) mask."""
        if not isinstance(model_input, dict) or "rgb" not in model_input:
            raise rgbx.RgbxError('Give {"rgb": (H, W, 3) uint8, "x": (H, W)}.')
        # As arrays, so that a request cannot name a file on the server.
        images = [np.asarray(model_input[key]) for key in ("rgb", "x") if key in model_input]
        return self.segmenter.predict(*images)


set_model(RegisteredModel())
