"""The XML that CVAT calls `CVAT for images`."""

import posixpath
from collections.abc import Iterator, Mapping
from functools import partial
from xml.etree.ElementTree import Element

import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.data.annotations import shapes
from rgbx.data.annotations.shapes import Drawing, Shape, Size, table_of
from rgbx.frames.decoding import check_size

AREAS = ("polygon", "box", "ellipse", "mask")
"""Lines, points, skeletons and tags cover no pixels, as in CVAT's own export of masks."""


def is_cvat(page: object) -> bool:
    return isinstance(page, Element) and page.tag == "annotations"


def read_cvat(page: Element, source: str) -> Iterator[Drawing]:
    if page.find("track") is not None:
        raise RgbxError("names its frames by number alone. Export it as `CVAT for images`.")
    declared = [
        label.findtext("name", "")
        for label in page.iterfind("meta//labels/label")
        if label.findtext("type", "any") in ("any", "rectangle", *AREAS)
    ]
    used = [one.attrib["label"] for one in page.iterfind("image/*") if one.tag in AREAS]
    table = table_of(source, [*declared, *used])
    for image in page.iterfind("image"):
        areas = sorted((one for one in image if one.tag in AREAS), key=_height)
        drawn = [Shape(one.attrib["label"], partial(_cover, one.tag, one.attrib)) for one in areas]
        path, size = image.attrib["name"], (int(image.attrib["height"]), int(image.attrib["width"]))
        paths = [posixpath.join(image.get("subset", ""), path), path]
        yield Drawing(f"{source}, {path},", paths, size, drawn, table)


def _height(shape: Element) -> int:
    return int(shape.get("z_order", 0))


def _cover(kind: str, values: Mapping[str, str], size: Size) -> np.ndarray:
    def numbers(*keys: str) -> list[float]:
        return [float(values[key]) for key in keys]

    degrees = float(values.get("rotation", 0))
    if kind == "polygon":
        return shapes.polygons([values["points"].replace(";", ",").split(",")], size)
    if kind == "box":
        return shapes.box(numbers("xtl", "ytl", "xbr", "ybr"), size, degrees)
    if kind == "ellipse":
        return shapes.ellipse(numbers("cx", "cy"), numbers("rx", "ry"), size, degrees)
    left, top, width, height = map(round, numbers("left", "top", "width", "height"))
    check_size(height, width)
    patch = shapes.runs([int(run) for run in values["rle"].split(",")], width * height)
    return shapes.placed(patch.reshape(height, width), left, top, size)
