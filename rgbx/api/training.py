"""`rgbx.train`."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from rgbx.base.atomic import replacing_file
from rgbx.base.digests import file_digest
from rgbx.base.errors import RgbxError
from rgbx.base.locks import exclusive
from rgbx.base.validation import mapping
from rgbx.experiments.defaults import data_section, experiment_name, model_for
from rgbx.experiments.experiment import resolve
from rgbx.experiments.network_check import check_networks
from rgbx.experiments.overrides import nested
from rgbx.experiments.pretrained import naming_setting
from rgbx.experiments.results import WORK_FOLDER, Results
from rgbx.experiments.runner import Runner
from rgbx.experiments.step import run_outdated
from rgbx.experiments.steps import steps_after_prepare, steps_of
from rgbx.inference.loading import load
from rgbx.inference.segmenter import Segmenter
from rgbx.models.folder import CONFIG_FILE, MODEL_FILES, REGISTERED, WEIGHTS_FILE

WRITTEN_FILE = "written.txt"
"""The digests of the weights that were written to `out`. No others are replaced."""


@torch.random.fork_rng([])  # a training's seed does not leak into the caller's random numbers
def train(
    data: str | os.PathLike[str],
    out: str | os.PathLike[str],
    dataset: str | None = None,
    model: str | None = None,
    recipe: str = "quick",
    settings: Mapping[str, Any] | None = None,
) -> Segmenter:
    """Train on the raw folder or zip file `data`, write the model folder `out`, and load it.

    `settings` override the recipe by their names in params.yaml: `{"train.samples": 64}`. A second
    call does only what has changed, and goes on from a checkpoint after an interruption.
    """
    out, overrides = Path(out).expanduser(), nested(settings or {})
    _check_replaceable(out)
    if "path" in mapping(overrides.get("data"), "data"):
        raise RgbxError("The data's path is the first argument. Leave data.path out of settings.")
    section = data_section(Path(data).expanduser(), dataset, overrides.pop("data", None))
    model = overrides.pop("model", model) or model_for(section, recipe, overrides)
    written = {"data": section, "model": model, "recipe": recipe}
    experiment = resolve(experiment_name(section, model), written, overrides)
    runner = Runner(experiment, Results(out / WORK_FOLDER))
    check_networks([experiment])
    _check_local(runner, out)
    with exclusive(runner.results.folder / "lock", f"Another training is writing to {out}."):
        steps_of(experiment)["prepare"].run(runner)
        results = run_outdated(runner, steps_after_prepare(experiment, "train"))
        with (results.folder / WRITTEN_FILE).open("a") as digests:
            print(file_digest(results.model / WEIGHTS_FILE), file=digests)
        # The description goes first and comes last, so that it never stands beside other weights.
        (out / CONFIG_FILE).unlink(missing_ok=True)
        for name in (WEIGHTS_FILE, CONFIG_FILE):
            with replacing_file(out / name) as partial:
                shutil.copyfile(results.model / name, partial)
    return load(out, experiment.train.device)


def _check_replaceable(out: Path) -> None:
    if out.is_file():
        raise RgbxError(f"{out} is a file. Give a folder for out.")
    if any(out.glob("*.onnx")) and not (out / WORK_FOLDER).is_dir():
        raise RgbxError(f"{out} holds the export of another model. Give another out.")
    weights, written = out / WEIGHTS_FILE, out / WORK_FOLDER / WRITTEN_FILE
    ours = weights.is_file() and written.is_file() and file_digest(weights) in written.read_text()
    if not ours and any((out / name).exists() for name in MODEL_FILES):
        raise RgbxError(f"{out} holds a model that this training would replace. Give another out.")


def _check_local(runner: Runner, out: Path) -> None:
    experiment = runner.experiment
    if any(train.workers > 1 for train, _ in experiment.trainings().values()):
        raise RgbxError("rgbx.train runs in one process. For several workers, use `dvc repro`.")
    with naming_setting(experiment):
        if str(experiment.pretrained).startswith(REGISTERED):
            raise RgbxError("rgbx.train reads no registry. Give a model folder.")
    weights = runner.starting_weights
    if weights and weights.is_dir() and weights.resolve().is_relative_to(out.resolve()):
        raise RgbxError(f"This training would replace {weights}, its start. Give another out.")
