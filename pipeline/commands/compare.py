"""`rgbx compare`: finding the two models and their frames."""

import argparse
import json
from pathlib import Path

from pipeline.config.assignments import data_assignments
from pipeline.config.params import PromotionSettings, read_params
from pipeline.project.paths import Project
from pipeline.registry.fetch import fetched_model
from pipeline.report.changes import changes_json, changes_text, write_changes
from pipeline.report.templates import check_page_target
from rgbx.api.raw_frames import RawFrames
from rgbx.base.errors import RgbxError
from rgbx.data.manifest import MANIFEST_FILE
from rgbx.data.splits.model_frames import ModelFrames
from rgbx.evaluation.comparison import (
    ComparedModel,
    LabelledFrames,
    compare,
    frames_title,
    in_shards,
)
from rgbx.experiments.seen import frames_of, shards_beside, shards_with
from rgbx.inference.loading import export_at, load


def run_compare(options: argparse.Namespace) -> None:
    project = Project.here()
    out = options.out or project.changes_page
    check_page_target(out)
    in_project = project.params.is_file()
    limits = read_params(project.params).promotion if in_project else PromotionSettings()
    names = [_located(project, name) for name in (options.a, options.b)]
    places = [shards for name in names for shards in shards_beside(Path(name))]
    places += project.all_shards()
    first, second = (_model(project, name, places, options) for name in names)
    frames = _frames(project, [second, first], places, options)
    comparison = compare(first, second, frames, limits.least_frames)
    write_changes(comparison, out)
    if options.json:
        print(json.dumps(changes_json(comparison, out), indent=1))
    else:
        print(changes_text(comparison, out))


def _located(project: Project, name: str) -> str:
    """An experiment's name stands for its model."""
    model = project.results(name).model
    named = not Path(name).exists() and not Path(name).is_absolute() and model.is_dir()
    return str(model.relative_to(project.root)) if named else name


def _model(
    project: Project, name: str, places: list[Path], options: argparse.Namespace
) -> ComparedModel:
    with fetched_model(name) as path:
        segmenter = load(path, "cpu" if export_at(path) else options.device)
    frames = frames_of(segmenter.config, places, project.splits)
    if not frames and not options.assume_unseen:
        raise RgbxError(
            f"{name} is from before rgbx 0.5.0, and nothing here tells which frames it has seen. "
            "If you know that it has seen none of these, pass --assume-unseen."
        )
    return ComparedModel(name, segmenter, frames or ModelFrames(complete=False))


def _frames(
    project: Project, models: list[ComparedModel], places: list[Path], options: argparse.Namespace
) -> LabelledFrames:
    configs, split = [model.segmenter.config for model in models], options.split
    if options.data and not (options.data / MANIFEST_FILE).is_file():
        raw = RawFrames(configs[0], options.data, split, None, data_assignments(options.set))
        return LabelledFrames(raw, raw.labels, raw.x_unit, frames_title(split))
    if options.set:
        raise RgbxError("--set tells how raw data is read. Give that with --data.")
    own = [shards_with(config.data_fingerprint, places) for config in configs]
    for shards in (options.data, *own, *map(project.shards_now, configs)):
        if shards:
            return in_shards(shards, split)
    raise RgbxError("The shards of neither model are here. Run `dvc pull`, or give --data.")
