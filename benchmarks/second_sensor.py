"""What the second sensor gives ViTFuse: python -m benchmarks.second_sensor DATASET DATA

`quick` is trained with both images and with RGB alone, once for each seed, and scored as the
evaluate stage does. `--ablation` adds rows that each lack one part. Finished trainings are kept in
`--out`. It needs no Ray.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from benchmarks.recipe import add_options, over_seeds, trained_rows
from rgbx.base.digests import digest
from rgbx.base.tables import as_markdown
from rgbx.data.datasets import DATASETS, subset_of
from rgbx.data.shards import ShardReader
from rgbx.evaluation.metrics import confusion, score
from rgbx.evaluation.robustness import faulty_pairs
from rgbx.experiments.experiment import resolve
from rgbx.experiments.results import Results
from rgbx.frames.tensors import Normalise
from rgbx.inference.backends.eager import best_class
from rgbx.models.folder import ModelConfig, load_model
from rgbx.models.frozen import FrozenEncoderNetwork
from rgbx.models.network import FusionNetwork

BOTH = "Both images"
ROWS: dict[str, Any] = {BOTH: {}, "RGB alone": {"network": {"blend": 0, "x_branch": "none"}}}
ABLATIONS: dict[str, dict[str, Any]] = {
    "thermal": {
        "No blend": {"network": {"blend": 0}},
        "No thermal in the light branch": {"network": {"x_branch": "none"}},
        "A sum for L-CFM": {"network": {"fusion": "sum"}},
        "One view of each frame": {"train": {"cached_views": 1}},
    },
    "depth": {
        "No geometry": {"network": {"x_branch": "contrast"}},
        "L-CFM for the sum": {"network": {"fusion": "lcfm"}},
    },
}
FAULTS = {"x_dead": "Second sensor dead", "x_recalibrated": "Recalibrated"}
ALL = "All"

Loaded = tuple[ModelConfig, FusionNetwork]
Matrices = dict[str, np.ndarray]
"""By condition: (models, classes, classes)."""


@torch.inference_mode()
def scored(models: list[Loaded], shards: Path, split: str, with_faults: bool) -> Matrices:
    """The models differ in their decoders alone, so each pair passes through the ViT once."""
    configs, loaded = zip(*models, strict=True)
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


def scored_rows(runs: dict[str, list[Results]], split: str) -> dict[str, Matrices]:
    """Rows that share an encoder are scored together. Those that share `BOTH`'s get the faults."""
    groups = defaultdict(list)
    for name, [run, *_] in runs.items():
        config, network = load_model(run.model)
        encoder = cast(FrozenEncoderNetwork, network).encoder
        groups[digest(encoder.settings, config.inputs.preprocessing())].append(name)
    found = {}
    for names in groups.values():
        models = [load_model(run.model) for name in names for run in runs[name]]
        totals = scored(models, runs[BOTH][0].shards, split, BOTH in names)
        for number, name in enumerate(names):
            found[name] = {key: np.split(own, len(names))[number] for key, own in totals.items()}
    return {name: found[name] for name in runs}


def by_condition(found: dict[str, Matrices]) -> str:
    rows = [["mIoU", *found[BOTH]]]
    for name, row in found.items():
        seeds = ([score(one).miou for one in row.get(condition, [])] for condition in found[BOTH])
        rows.append([name, *map(over_seeds, seeds)])
    return as_markdown(rows)


def by_class(found: dict[str, Matrices], names: list[str]) -> str:
    rows = [["IoU", *found]]
    for index, name in enumerate(names):
        if found[BOTH][ALL][0, index].any():
            seeds = (
                [score(matrix).iou[index] or 0 for matrix in row[ALL]] for row in found.values()
            )
            rows.append([name, *map(over_seeds, seeds)])
    return as_markdown(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", choices=DATASETS)
    add_options(parser)
    parser.add_argument("--split", choices=("val", "test"), default="val")
    parser.add_argument("--ablation", action="store_true")
    options = parser.parse_args()
    data = {"dataset": options.dataset, "path": str(options.data)}
    base = resolve("second_sensor", {"data": data, "model": "vitfuse", "recipe": "quick"})
    rows = ROWS | (ABLATIONS[DATASETS[options.dataset].x_kind] if options.ablation else {})
    runs = trained_rows(base, rows, options.seeds, options.out, "train")
    found = scored_rows(runs, options.split)
    print(by_condition(found), by_class(found, base.data.label_scheme().classes), sep="\n\n")


if __name__ == "__main__":
    main()
