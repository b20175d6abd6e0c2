"""The registry's form of a model. MLflow stores this file as it is, so nothing is pickled."""

from typing import Any

import pandas
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.protos.databricks_pb2 import BAD_REQUEST
from mlflow.pyfunc import PythonModel, PythonModelContext
from mlflow.types.type_hints import TypeFromExample

import rgbx
from rgbx.prediction.requests import answer


class BadRequest(MlflowException, rgbx.RgbxError):
    """MLflow's server answers this with status 400."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, BAD_REQUEST)

    def serialize_as_json(self) -> str:
        self.message = str(self)  # the server has put the whole request, images too, before it
        return super().serialize_as_json()


class RegisteredModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self.segmenter = rgbx.load(context.artifacts["model"])

    def predict(self, context: Any, model_input: TypeFromExample, params: Any = None) -> Any:
        if isinstance(model_input, pandas.DataFrame):
            model_input = model_input.to_dict("records")
        try:
            return answer(self.segmenter, model_input)
        except rgbx.RgbxError as error:
            raise BadRequest(str(error)) from None


set_model(RegisteredModel())
