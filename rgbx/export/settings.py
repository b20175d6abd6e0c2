"""The `export` section of an experiment, and the record of an export."""

from typing import Literal

from pydantic import Field

from rgbx.base.schema import Document, Schema

Precision = Literal["float32", "int8"]
FILES: dict[Precision, str] = {"float32": "model.onnx", "int8": "model.int8.onnx"}
RECORD_FILE = "export.json"


class ExportSettings(Schema):
    precisions: list[Precision] = ["float32", "int8"]
    calibration_frames: int = Field(64, ge=1, le=10_000)
    """How many training frames, evenly spread, set INT8's ranges."""
    int8_margin: float = Field(0.5, ge=0)
    """The points of mIoU that INT8 may lose and still be kept."""


class Outcome(Schema):
    refused: str | None
    """Why the file was not kept."""
    pixels_equal: float
    """Percent, against the PyTorch model on the checked frames, as rgbx runs the file."""
    stock_pixels_equal: float
    """The same on some of them, as stock ONNX Runtime runs it."""
    miou: dict[str, float]
    """By split, at one scale."""
    latency_ms: float
    """The median from arrays to mask."""


class ExportRecord(Document):
    weights_sha256: str
    generated_scenes: bool
    checked_on: str
    """`val`, or `train` if there is none."""
    checked_frames: int
    pytorch_miou: float
    frame_size: list[int]
    hardware: str
    outcomes: dict[Precision, Outcome]

    def sentences(self) -> list[str]:
        kind = "generated scenes" if self.generated_scenes else "frames"
        size = "x".join(map(str, self.frame_size))
        return [
            f"{FILES[precision]} is not kept: {outcome.refused}"
            if outcome.refused
            else f"{FILES[precision]}: mIoU {outcome.miou[self.checked_on]:.1f} (PyTorch "
            f"{self.pytorch_miou:.1f}) and {outcome.pixels_equal:.2f}% of pixels equal on "
            f"{self.checked_frames} {kind} of {self.checked_on}; "
            f"{outcome.latency_ms:.1f} ms at {size}"
            for precision, outcome in self.outcomes.items()
        ]
