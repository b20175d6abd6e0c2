"""Training and scoring every row of a table."""

from typing import Any, NamedTuple

from pipeline.report.published import Row, Table, data_differences, setting_differences
from pipeline.stages.variants import Variants
from rgbx.base.errors import RgbxError
from rgbx.experiments.experiment import Experiment
from rgbx.experiments.results import read_json
from rgbx.frames.labels import LabelScheme
from rgbx.models.attention import within_class_variance

UNITS = {"parameters": 1e6, "multiply_adds": 1e9}


class RowScores(NamedTuple):
    """One row's runs, a run for each seed."""

    row: Row
    protocol: str
    folders: list[str]
    values: list[dict[str, float]]
    class_iou: list[list[float | None]]


class BuiltTable(NamedTuple):
    table: Table
    experiment: str
    split: str
    frames: int
    seeds: list[int]
    classes: list[str]
    outcomes: list[RowScores]
    differences: list[str]


def build_table(
    table: Table, base: Experiment, variants: Variants, seeds: int, split: str | None
) -> BuiltTable:
    if base.model != table.model:
        raise RgbxError(
            f"{table.name} is a table of {table.model}, and {base.name} is {base.model}."
        )
    numbers = [base.train.seed + offset for offset in range(seeds)]
    manifest = variants.manifest(base)
    scored = [name for name in ("test", "val") if name in base.evaluate.splits]
    split = split or next((name for name in scored if name in manifest.splits), scored[0])
    if split not in manifest.splits:
        raise RgbxError(f"The data of {base.name} has no {split} split.")
    scoring = {"splits": [split], "robustness_frames": 0}
    common = base.varied({"evaluate": scoring})
    # Every row is checked before the first is trained.
    planned = [common.varied(row.overrides) for row in table.rows]
    outcomes = [
        RowScores(row, experiment.evaluate.protocol(), [], [], [])
        for row, experiment in zip(table.rows, planned, strict=True)
    ]
    for seed in numbers:
        for outcome, experiment in zip(outcomes, planned, strict=True):
            seeded = experiment.varied({"train": {"seed": seed}})
            results = variants.build(seeded, f"{base.name} [{outcome.row.name}, seed {seed}]")
            by_class = read_json(results.classes)[split]
            outcome.folders.append(str(results.folder.relative_to(variants.project.root)))
            outcome.class_iou.append(by_class["iou"])
            outcome.values.append(
                measures(read_json(results.metrics)[split]) | _variances(by_class, manifest.labels)
            )
    differences = data_differences(table.dataset, manifest)
    if split != "test":
        differences.append("These scores are on val, and the published ones on test.")
    changed = (
        difference
        for row, experiment in zip(table.rows, planned, strict=True)
        for difference in setting_differences(experiment, table.dataset, row.overrides)
    )
    if settings := list(dict.fromkeys(changed)):
        differences.append(f"The settings are not the paper's: {'; '.join(settings)}.")
    frames, classes = manifest.splits[split].frames, manifest.labels.classes
    return BuiltTable(table, base.name, split, frames, numbers, classes, outcomes, differences)


def measures(scores: dict[str, Any], prefix: str = "") -> dict[str, float]:
    """One split of metrics.json under the names and in the units of the tables' columns."""
    flat: dict[str, float] = {}
    for name, value in scores.items():
        if isinstance(value, dict):
            flat |= measures(value, f"{prefix}{name}.")
        elif isinstance(value, int | float):
            flat[prefix + name] = value / UNITS.get(name, 1)
    return flat


def _variances(by_class: dict[str, Any], labels: LabelScheme) -> dict[str, float]:
    maps = by_class.get("attention", {}).items()
    means = {name: within_class_variance(spread["variance"], labels) for name, spread in maps}
    return {f"{name}_variance": mean for name, mean in means.items() if mean is not None}
