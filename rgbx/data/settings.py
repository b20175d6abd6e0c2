"""The `data` section of an experiment."""

from typing import Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from rgbx.base.errors import RgbxError, suggest
from rgbx.base.schema import Schema
from rgbx.data.datasets import DATASETS, Dataset
from rgbx.frames.labels import MAX_CLASSES, Colour, LabelId, LabelScheme, distinct_colours
from rgbx.frames.sensor import DepthUnit, Homography, Kind


class DataSettings(Schema):
    """A null takes its value from `dataset`, or from the files."""

    path: str | None = None
    """A folder or zip file, absolute or relative to the project."""
    dataset: str | None = None
    """A public data set's name, or null for your own recordings."""
    scenes: int | None = Field(None, ge=8, le=100_000)
    """Generate this many training scenes in the layout of `dataset`, in place of `path`."""
    val_fraction: float = Field(0.1, ge=0, le=0.5)
    """The share of train that is held out where there is no validation split."""
    test_fraction: float = Field(0, ge=0, le=0.5)
    """The share of train that is held out where there is no test split."""
    split_by: Literal["recording", "order", "frame"] | None = None
    """Hold out whole recordings, the last frames by name, or single frames at random."""
    seed: int = Field(0, ge=0)
    exclude: list[str] = []
    """Names of frames to leave out."""

    rgb_folder: str | None = None
    x_folder: str | None = None
    label_folder: str | None = None

    x_kind: Kind | None = None
    x_unit: DepthUnit | None = None
    zero_is_missing: bool | None = None
    homography: Homography | None = None

    classes: list[str] | None = Field(None, min_length=2, max_length=MAX_CLASSES)
    label_ids: list[LabelId] | None = None
    """Each class's value in the label files. For your own classes: 0, 1, 2 and so on."""
    colours: list[Colour] | None = None
    ignore: list[LabelId | Colour] | None = None
    background: str | None = None

    @field_validator("dataset")
    @classmethod
    def _known(cls, name: str | None) -> str | None:
        if name is not None and name not in DATASETS:
            raise RgbxError(f"{name!r} is not a data set. {suggest(name, DATASETS)}")
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.path is None) == (self.scenes is None):
            raise RgbxError("Give either path or scenes.")
        if self.scenes is not None and self.dataset not in ("mfnet", "nyuv2"):
            raise RgbxError("Scenes can be generated for the data sets mfnet and nyuv2.")
        if self.dataset or self.classes:
            self.label_scheme()
        return self

    @property
    def known(self) -> Dataset | None:
        return DATASETS[self.dataset] if self.dataset else None

    @property
    def stated_kind(self) -> Kind | None:
        """That of the second image, as far as it is known without reading a file."""
        return self.x_kind or (self.known.x_kind if self.known else None)

    def label_scheme(self) -> LabelScheme:
        if self.classes:
            count = len(self.classes)
            base = {"classes": self.classes, "ids": list(range(count)), "ignore": []}
            base |= {"colours": distinct_colours(count), "background": None}
        elif self.known:
            base = self.known.labels.model_dump()
        else:
            raise RgbxError("Set data.classes or data.dataset. `rgbx init --data` works them out.")
        given = {
            "ids": self.label_ids,
            "colours": self.colours,
            "ignore": self.ignore,
            "background": self.background,
        }
        try:
            return LabelScheme.model_validate(
                base | {k: v for k, v in given.items() if v is not None}
            )
        except ValidationError as error:
            raise RgbxError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
