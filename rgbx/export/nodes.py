"""Writing ONNX nodes as nested calls."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import NodeProto, helper, numpy_helper


class Nodes:
    """`nodes.Add("a", 1.0)` appends an Add and returns the name of its output.

    Python's floats become float32 constants, and its integers int64.
    """

    def __init__(self, prefix: str) -> None:
        self.written: list[NodeProto] = []
        self._prefix = prefix

    def __getattr__(self, kind: str) -> Callable[..., str]:
        def write(*inputs: Any, output: str = "", **attributes: Any) -> str:
            names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
            name = f"{self._prefix}/{kind}_{len(self.written)}"
            self.written.append(helper.make_node(kind, names, [output or name], name, **attributes))
            return output or name

        return write

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        return self.Constant(value=numpy_helper.from_array(array))
