"""The `evaluate` section of an experiment."""

from typing import Annotated, Literal

from pydantic import Field

from rgbx.base.schema import Schema


class EvaluateSettings(Schema):
    splits: list[Literal["val", "test"]] = Field(["val", "test"], min_length=1)
    """Those of them that exist are scored. Leave test out while you are choosing settings."""
    scales: list[Annotated[float, Field(ge=0.1, le=4)]] = Field([1], min_length=1, max_length=16)
    """Multiples of the working scale, whose class probabilities are summed."""
    flip: bool = False
    """Also add the probabilities of the mirrored frame, at each scale."""
    robustness_frames: int | None = Field(None, ge=0)
    """How many frames of each split, evenly spread, are also scored with faults. Null: all."""
    workers: int = Field(1, ge=1)

    @property
    def plain(self) -> bool:
        """Whether the masks are those that `predict` gives."""
        return self.scales == [1] and not self.flip

    def protocol(self) -> str:
        listed = ", ".join(f"{scale:g}" for scale in self.scales)
        scales = "single scale" if self.scales == [1] else f"scales {listed}"
        return scales + (", with flip" if self.flip else "")
