"""What fine-tuning gains over ImageNet weights: python -m benchmarks.fine_tuning NYUV2

A first GLPNet learns NYUv2's 40 classes from all training frames but 200. Those 200, with other
classes, are the user's data. NYUV2 is in ESANet's layout; its test split is not used.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from benchmarks.recipe import add_options, compare, prepared, trained
from rgbx.data.shards import ShardReader
from rgbx.experiments.experiment import resolve
from rgbx.frames.labels import IGNORE

OWN_FRAMES = 200
GROUPS = {
    "walls and ceilings": ["wall", "ceiling", "door"],
    "ground": ["floor", "floor mat"],
    "daylight": ["window", "blinds", "curtain"],
    "seating": ["chair", "sofa"],
    "bedding": ["bed", "pillow"],
    "work surfaces": ["table", "desk", "counter"],
    "storage": ["cabinet", "bookshelf", "shelves", "dresser", "night stand"],
    "sanitary": ["toilet", "sink", "bathtub"],
}
SHORT = {"short_side": 120, "sensor_drop": 0}


def write_own_data(shards: Path, folder: Path) -> list[str]:
    """The last training frames and all of val, regrouped. Returns those training frames' names."""
    train, val = (ShardReader(shards, split) for split in ("train", "val"))
    classes = [name.replace("_", " ") for name in train.manifest.labels.classes]
    table = np.full(IGNORE + 1, len(GROUPS), np.uint8)
    table[IGNORE] = IGNORE
    for number, members in enumerate(GROUPS.values()):
        table[list(map(classes.index, members))] = number
    own = [train[position] for position in range(len(train) - OWN_FRAMES, len(train))]
    for split, frames in (("train", own), ("val", map(val.__getitem__, range(len(val))))):
        for frame in frames:
            images = {"rgb": frame.rgb[..., ::-1], "depth": frame.x, "labels": table[frame.label]}
            for role, image in images.items():
                (folder / split / role).mkdir(parents=True, exist_ok=True)
                cv2.imwrite(str(folder / split / role / f"{frame.name}.png"), image)
    return [frame.name for frame in own]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    options = parser.parse_args()
    out, common = options.out, {"model": "glpnet", "recipe": "quick", "train": SHORT}
    common["evaluate"] = {"robustness_frames": 0, "splits": ["val"]}
    whole = resolve("first", common, {"data": {"dataset": "nyuv2", "path": str(options.data)}})
    shards, own_data = prepared(whole, out).shards, out / "own"
    val = ShardReader(shards, "val")
    unseen = write_own_data(shards, own_data) + [val[i].name for i in range(len(val))]
    first = whole.varied({"data": {"exclude": unseen, "val_fraction": 0.01}})
    model = trained(first.varied({"train": {"samples": 5000}}), out).model
    data = {"path": str(own_data), "classes": [*GROUPS, "things"], "ignore": [IGNORE]}
    base = resolve("own", common, {"data": data, "train": {"samples": 1200}})
    rows = {"ImageNet weights": {}, "Fine-tuned": {"network": {"pretrained": str(model)}}}
    print(f"\n{compare(base, rows, options.seeds, out)}")


if __name__ == "__main__":
    main()
