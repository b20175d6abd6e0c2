"""What is known about the public data sets. A new one is added here."""

from typing import NamedTuple

from rgbx.frames.labels import LabelScheme, distinct_colours
from rgbx.frames.sensor import Kind


class Dataset(NamedTuple):
    labels: LabelScheme
    x_kind: Kind
    zero_is_missing: bool
    source: str
    """Where to get it."""
    official_frames: tuple[tuple[str, int], ...]
    size: tuple[int, int] | None = None
    """The height and width at which it is trained and scored, if not the frames' own."""
    video: bool = False
    """Whether names are a recording and a frame number."""
    has_lists: bool = True
    subsets: tuple[tuple[str, str], ...] = ()
    """The last letter of a frame's name, and the subset that is also scored by itself."""


def _with_background(colours: dict[str, list[int]]) -> LabelScheme:
    classes = list(colours)
    return LabelScheme(
        classes=classes,
        ids=list(range(len(classes))),
        colours=list(colours.values()),
        ignore=[],
        background=classes[0],
    )


def _with_void(classes: list[str]) -> LabelScheme:
    return LabelScheme(
        classes=classes,
        ids=list(range(1, len(classes) + 1)),
        colours=distinct_colours(len(classes)),
        ignore=[0],
        background=None,
    )


_INDOOR_CLASSES = (  # noqa: SIM905
    "wall floor cabinet bed chair sofa table door window bookshelf picture counter blinds desk "
    "shelves curtain dresser pillow mirror floor_mat clothes ceiling books refrigerator television "
    "paper towel shower_curtain box whiteboard person night_stand toilet sink lamp bathtub bag"
).split()

DATASETS = {
    "mfnet": Dataset(
        _with_background(
            {
                "unlabeled": [0, 0, 0],
                "car": [64, 0, 128],
                "person": [64, 64, 0],
                "bike": [0, 128, 192],
                "curve": [0, 0, 192],
                "car_stop": [128, 128, 0],
                "guardrail": [64, 64, 128],
                "color_cone": [192, 128, 128],
                "bump": [192, 64, 0],
            }
        ),
        "thermal",
        zero_is_missing=False,
        source="ir_seg_dataset, linked from https://github.com/haqishen/MFNet-pytorch",
        official_frames=(("train", 784), ("test", 393)),
        subsets=(("D", "day"), ("N", "night")),
    ),
    "pst900": Dataset(
        _with_background(
            {
                "background": [0, 0, 0],
                "fire_extinguisher": [255, 0, 0],
                "backpack": [0, 255, 0],
                "drill": [0, 0, 255],
                "survivor": [255, 255, 255],
            }
        ),
        "thermal",
        zero_is_missing=True,
        source="PST900_RGBT_Dataset, linked from "
        "https://github.com/ShreyasSkandanS/pst900_thermal_rgb",
        official_frames=(("train", 597), ("test", 288)),
        size=(640, 1280),
        video=True,
        has_lists=False,
    ),
    "nyuv2": Dataset(
        _with_void([*_INDOOR_CLASSES, "otherstructure", "otherfurniture", "otherprop"]),
        "depth",
        zero_is_missing=True,
        source="nyu_depth_v2_labeled.mat, splits.mat and classMapping40.mat, "
        "which `rgbx download nyuv2 FOLDER` fetches",
        official_frames=(("train", 795), ("test", 654)),
    ),
    "sunrgbd": Dataset(
        _with_void(_INDOOR_CLASSES),
        "depth",
        zero_is_missing=True,
        source="SUNRGBD.zip and SUNRGBDtoolbox.zip, which `rgbx download sunrgbd FOLDER` fetches",
        official_frames=(("train", 5285), ("test", 5050)),
    ),
}


def subset_of(dataset: str | None, frame_name: str) -> str | None:
    return dict(DATASETS[dataset].subsets).get(frame_name[-1:]) if dataset else None
