"""The `data` section of an experiment."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from rgbx.base.errors import RgbxError, suggest
from rgbx.base.schema import Schema, is_unset
from rgbx.data.datasets import DATASETS, Dataset
from rgbx.frames.labels import MAX_CLASSES, Colour, LabelId, LabelScheme, distinct_colours
from rgbx.frames.pairing.roles import Roles
from rgbx.frames.sensor import Homography, Kind
from rgbx.frames.units import Unit, parse_unit

OTHERS = "others"

Word = Annotated[str, Field(min_length=1, max_length=80)]


class CalibrationSettings(Schema):
    """Files inside the data, by their paths below it."""

    rgb: str | None = None
    x: str | None = None
    stereo: str | list[str] | None = None
    """One file or two that hold both cameras."""
    first: Literal["rgb", "x"] | None = None
    """Which camera is the first in `stereo`."""
    distance: float | None = Field(None, gt=0)
    """At which the images are to coincide, in the unit of the baseline. Null is far away."""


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
    role_words: dict[Literal["rgb", "x", "label"], Word] = Field({}, exclude_if=is_unset)
    """Words in names or paths that tell a file's role, beside the usual ones."""
    max_offset: float | None = Field(None, gt=0, le=86_400, exclude_if=is_unset)
    """Seconds between two images that pair by time."""

    x_kind: Kind | None = None
    x_unit: Unit | dict[str, Unit | None] | None = None
    """Or one for each recording that is named, and one for OTHERS. Null there is as the others."""
    swap_bytes: bool = Field(False, exclude_if=is_unset)
    jpeg_as_picture: bool = Field(False, exclude_if=is_unset)
    """Whether a radiometric JPEG is taken for its visible picture."""
    zero_is_missing: bool | None = None
    homography: Homography | None = None
    calibration: CalibrationSettings | None = Field(None, exclude_if=is_unset)

    classes: list[str] | None = Field(None, min_length=2, max_length=MAX_CLASSES)
    label_ids: list[LabelId] | None = None
    """Each class's value in the label files. For your own classes: 0, 1, 2 and so on."""
    colours: list[Colour] | None = None
    ignore: list[LabelId | Colour] | None = None
    background: str | None = None
    rename: dict[str, str | None] = Field({}, exclude_if=is_unset)
    """For labels that name their classes: another name, or null to ignore the class."""
    empty_labels: Literal["background", "unlabelled"] | None = Field(None, exclude_if=is_unset)
    """What a frame is in which nothing is marked."""
    thin_classes: bool = Field(False, exclude_if=is_unset)
    """Whether classes of a pixel's width lie between others, as smooth resizing leaves them."""
    without_background: list[str] = Field([], exclude_if=is_unset)
    """Recordings whose labels rightly have none, unlike the others'."""

    @field_validator("x_unit", mode="before")
    @classmethod
    def _units(cls, given: object) -> object:
        """Before the union is tried, so that the error is about the unit."""
        if isinstance(given, Mapping):
            return {
                str(title): None if unit is None else parse_unit(unit)
                for title, unit in given.items()
            }
        return None if given is None else parse_unit(given)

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

    @property
    def roles(self) -> Roles:
        return Roles({str(role): word for role, word in self.role_words.items()})

    @property
    def recording_units(self) -> dict[str, Unit]:
        units = self.x_unit if isinstance(self.x_unit, dict) else {}
        return {title: unit for title, unit in units.items() if unit and title != OTHERS}

    def is_radiometric(self, kind: Kind) -> bool:
        return kind == "thermal" and not self.jpeg_as_picture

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
