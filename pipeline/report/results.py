"""One experiment's results, as a report reads them."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline.project.paths import Project
from pipeline.tracking.record import RunRecord, extra_records, trained_settings
from rgbx.base.errors import RgbxError, suggest
from rgbx.data.manifest import Manifest
from rgbx.evaluation.settings import EvaluateSettings
from rgbx.experiments.experiment import Experiment, resolve
from rgbx.experiments.results import Results, read_json
from rgbx.inference.backends.eager import EagerSegmenter, load_eager
from rgbx.models.catalogue import Architecture
from rgbx.models.folder import CONFIG_FILE, ModelConfig
from rgbx.models.model import Measurement


class ExperimentResults:
    def __init__(self, name: str, results: Results) -> None:
        self.name, self.results = name, results
        self.metrics: dict[str, Any] = read_json(results.metrics)
        self.classes: dict[str, Any] = read_json(results.classes)
        self.frames: dict[str, list[dict[str, Any]]] = read_json(results.frames)
        self.record = RunRecord.read(results.run)
        self.config = ModelConfig.read(results.model / CONFIG_FILE)
        self.manifest = Manifest.read(results.manifest)
        if self.config.origin["data_fingerprint"] != self.manifest.fingerprint:
            raise RgbxError(
                f"The data of {name} has changed since it was trained. Run `dvc repro`."
            )
        self.model = self.config.architecture.model
        self.extra_records = extra_records(results, self.model)

    @classmethod
    def find(cls, project: Project, name: str) -> "ExperimentResults":
        """`name` is an experiment's, or the path of a folder of results."""
        if project.results(name).frames.is_file():
            return cls(name, project.results(name))
        if Results(Path(name)).frames.is_file():
            results = Results(Path(name))
            return cls(RunRecord.read(results.run).name.removesuffix(" train"), results)
        evaluated = sorted(path.parent.name for path in project.root.glob("results/*/frames.json"))
        raise RgbxError(
            f"{name} has no results; `dvc repro` builds those of the selected experiments. "
            + suggest(name, evaluated)
        )

    @cached_property
    def segmenter(self) -> EagerSegmenter:
        return load_eager(self.results.model)

    @property
    def experiment(self) -> Experiment:
        """The settings with which it was trained. Any that its record lacks were the paper's."""
        recorded = trained_settings(self.record, self.extra_records)
        has_paper = "paper" in self.model.recipes
        return resolve(self.name, recorded | ({"recipe": "paper"} if has_paper else {}))

    @property
    def ablations(self) -> list[str]:
        """Where the network is not the paper's, beside its backbone."""
        architecture = self.config.architecture
        paper = Architecture(name=architecture.name, settings={}).all_settings
        paper.pop("backbone", None)
        changed = ((k, v) for k, v in architecture.settings.items() if paper.get(k, v) != v)
        return [f"{key} {json.dumps(value)}" for key, value in changed]

    @property
    def targets(self) -> dict[str, Any]:
        """What the model's `Measurement` steps found, such as each attention map's class means."""
        steps = self.model.steps if self.extra_records else ()
        found = (
            read_json(self.results.measurement(s.name)) for s in steps if isinstance(s, Measurement)
        )
        return {key: value for measurement in found for key, value in measurement.items()}

    def protocol(self, split: str) -> EvaluateSettings:
        return EvaluateSettings(**{key: self.metrics[split][key] for key in ("scales", "flip")})


def common_splits(compared: list[ExperimentResults]) -> list[str]:
    """Val comes first, so that the pictures tempt nobody to choose on test."""
    first, *others = compared
    splits = [split for split in ("val", "test") if all(split in s.metrics for s in compared)]

    def content(result: ExperimentResults, split: str) -> object:
        names = [frame["name"] for frame in result.frames[split]]
        return names, result.manifest.splits[split].class_pixels

    for other in others:
        if other.config.labels.classes != first.config.labels.classes:
            raise RgbxError(f"{first.name} and {other.name} have different classes.")
        splits = [split for split in splits if content(first, split) == content(other, split)]
        if not splits:
            raise RgbxError(f"{first.name} and {other.name} were not scored on the same frames.")
    return splits
