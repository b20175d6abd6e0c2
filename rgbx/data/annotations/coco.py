"""COCO's JSON, as CVAT, Roboflow and Label Studio write it: polygons and runs."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.data.annotations.shapes import Drawing, Shape, Size, polygons, runs, table_of


def is_coco(page: Any) -> bool:
    return isinstance(page, dict) and {"images", "annotations", "categories"} <= page.keys()


def read_coco(page: Any, source: str) -> Iterator[Drawing]:
    used = {mark["category_id"] for mark in page["annotations"]}
    # Roboflow lists the project itself, as the parent of its classes.
    parents = {one.get("supercategory") for one in page["categories"] if one["id"] in used}
    names = {
        category["id"]: str(category["name"])
        for category in sorted(page["categories"], key=lambda category: category["id"])
        if category["id"] in used or category["name"] not in parents
    }
    table, shapes = table_of(source, list(names.values())), defaultdict(list)
    for mark in page["annotations"]:
        cover = partial(_cover, mark.get("segmentation"))
        shapes[mark["image_id"]].append(Shape(names[mark["category_id"]], cover))
    images = {image["id"]: image for image in page["images"]}
    if len(images) < len(page["images"]) or not shapes.keys() <= images.keys():
        raise RgbxError("has image ids that stand twice, or for no image. Export it again.")
    for number, image in images.items():
        path, size = image["file_name"], (int(image["height"]), int(image["width"]))
        yield Drawing(f"{source}, {path},", [path], size, shapes[number], table, largest_first=True)


def _cover(segmentation: Any, size: Size) -> np.ndarray:
    from pycocotools import mask

    if not segmentation:
        raise RgbxError("has an object with only a box. Export polygons or masks.")
    if isinstance(segmentation, list):
        return polygons(segmentation if isinstance(segmentation[0], list) else [segmentation], size)
    if tuple(segmentation["size"]) != size:
        raise ValueError(f"its runs are for {segmentation['size']}, and the image is {list(size)}")
    if isinstance(segmentation["counts"], list):
        return runs(segmentation["counts"], size[0] * size[1]).reshape(size, order="F")
    covered = mask.decode(segmentation).view(bool)
    # The library leaves the pixels after runs that end early unwritten.
    if mask.encode(covered.view(np.uint8))["counts"].decode() != segmentation["counts"]:
        raise ValueError("its runs do not cover the image")
    return covered
