"""What the second sensor gives ViTFuse: python -m benchmarks.second_sensor DATASET DATA

`quick` is trained with both images and with RGB alone, once for each seed, and scored on val as the
evaluate stage does. Finished trainings are kept in `--out`. It needs no Ray.
"""

import argparse
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import cast

import numpy as np
import torch

from benchmarks.recipe import add_options, prepared, spread, trained
from rgbx.base.parallel import usable_cores
from rgbx.base.tables import as_markdown
from rgbx.data.datasets import DATASETS, subset_of
from rgbx.data.shards import ShardReader
from rgbx.evaluation.metrics import confusion, score
from rgbx.evaluation.robustness import faulty_pairs
from rgbx.experiments.experiment import resolve
from rgbx.frames.tensors import Normalise
from rgbx.inference.backends.eager import best_class
from rgbx.models.folder import load_model
from rgbx.models.frozen import FrozenEncoderNetwork

BOTH, RGB_ALONE = "Both images", "RGB alone"
ROWS = {BOTH: {}, RGB_ALONE: {"network": {"blend": 0, "x_branch": "none"}}}
FAULTS = {"x_dead": "Second sensor dead", "x_recalibrated": "Recalibrated"}
ALL = "All"

Matrices = dict[str, np.ndarray]
"""By condition: (seeds, classes, classes)."""


@torch.inference_mode()
def scored(models: list[Path], shards: Path, split: str, with_faults: bool) -> Matrices:
    """The models differ in their decoders alone, so each pair passes through the ViT once."""
    configs, loaded = zip(*map(load_model, models), strict=True)
    config, networks = configs[0], cast(tuple[FrozenEncoderNetwork, ...], loaded)
    normalise, classes = Normalise(config.inputs), len(config.labels.classes)
    reader = ShardReader(shards, split)
    totals: Matrices = defaultdict(lambda: np.zeros((len(models), classes, classes), np.int64))
    for frame in reader:
        pairs = {ALL: config.inputs.resample(frame.rgb, frame.x, config.scale)}
        for fault, rgb, x in faulty_pairs(frame, config.inputs, config.scale):
            if with_faults and fault in FAULTS:
                pairs[FAULTS[fault]] = rgb, x
        for condition, pair in pairs.items():
            maps = networks[0].encoder(*normalise(*(torch.tensor(image)[None] for image in pair)))
            masks = (best_class(net.decode(*maps).logits, frame.label.shape)[0] for net in networks)
            matrices = np.array([confusion(frame.label, mask, classes) for mask in masks])
            totals[condition] += matrices
            if condition == ALL and (subset := subset_of(reader.manifest.dataset, frame.name)):
                totals[subset.title()] += matrices
    return totals


def by_condition(found: dict[str, Matrices]) -> str:
    rows = [["mIoU", *found]]
    for condition in found[BOTH]:
        seeds = (
            [score(matrix).miou for matrix in row.get(condition, [])] for row in found.values()
        )
        rows.append([condition, *map(spread, seeds)])
    return as_markdown(rows)


def by_class(found: dict[str, Matrices], names: list[str]) -> str:
    rows = [["IoU", *found]]
    for index, name in enumerate(names):
        if found[BOTH][ALL][0, index].any():
            seeds = (
                [score(matrix).iou[index] or 0 for matrix in row[ALL]] for row in found.values()
            )
            rows.append([name, *map(spread, seeds)])
    return as_markdown(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", choices=DATASETS)
    add_options(parser)
    parser.add_argument("--split", choices=("val", "test"), default="val")
    options = parser.parse_args()
    data = {"dataset": options.dataset, "path": str(options.data)}
    base = resolve("second_sensor", {"data": data, "model": "vitfuse", "recipe": "quick"})
    shards = prepared(base, options.out).shards
    with ProcessPoolExecutor(usable_cores(), get_context("spawn")) as pool:
        started = {
            name: [
                pool.submit(
                    trained,
                    base.varied(row).varied({"train": {"seed": seed}}),
                    options.out,
                    "train",
                )
                for seed in range(options.seeds)
            ]
            for name, row in ROWS.items()
        }
        models = {name: [run.result().model for run in runs] for name, runs in started.items()}
    found = {name: scored(models[name], shards, options.split, name == BOTH) for name in ROWS}
    names = ShardReader(shards, "train").manifest.labels.classes
    print(by_condition(found), by_class(found, names), sep="\n\n")


if __name__ == "__main__":
    main()
