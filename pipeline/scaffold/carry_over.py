"""Keeping an earlier release's results: their stamps and keys become those of today's code."""

import hashlib
import json
import re
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pipeline.config.params import Params, read_project_file
from pipeline.config.yaml_files import as_yaml, for_editing, rewrite
from pipeline.project.paths import Project
from pipeline.project.version_control import run_dvc
from pipeline.stages.resume_records import ResumeRecords
from pipeline.stages.runner import StageRunner
from pipeline.stages.steps import stage_steps
from pipeline.tracking.record import RunRecord
from rgbx.base.digests import digest, file_digest
from rgbx.base.errors import RgbxError
from rgbx.experiments.experiment import Experiment
from rgbx.experiments.pretrained import weights_digest
from rgbx.experiments.results import as_json, read_json
from rgbx.experiments.step import Step, fingerprint
from rgbx.experiments.steps import steps_of

LOCK_FILE = "dvc.lock"
STAMP = re.compile(r"\.rgbx/settings/(?P<experiment>[^/]+)/(?P<step>[^/]+)\.json")
EARLIER_LOSS = {"eta": 0.1, "auxiliary_weight": 0.2}
"""Up to 0.3.0 every model's loss had both, and the other model's stayed at its default."""
NEW_SETTING = "fusion_rate_factor"


def carry_over_stages(project: Project, params: Params) -> Iterator[str]:
    """In dvc.lock, replace each stamp that differs from today's in its code alone.

    A stage whose settings or data have changed stays out of date.
    """
    path = project.root / LOCK_FILE
    if not path.is_file():
        return
    lock, cache = for_editing(read_project_file(path)), Path(run_dvc(project.root, "cache", "dir"))
    kept, lost = 0, []
    for stage, locked in lock.get("stages", {}).items():
        for dependency in locked.get("deps", []):
            found = STAMP.fullmatch(dependency["path"])
            experiment = params.experiments.get(found["experiment"]) if found else None
            if not found or not experiment:
                continue
            step = stage_steps(experiment, params.mlflow).get(found["step"])
            if not step:
                continue
            content = _locked_content(project, cache, dependency)
            earlier = json.loads(content) if content else None
            # What a stamp holds beyond the step's fingerprint is no code, and stays.
            stamp = as_json((earlier or {}) | fingerprint(step)).encode()
            if _md5(stamp) == dependency["md5"]:
                continue
            if earlier is None:
                lost.append(stage)
            elif same_settings(experiment, step, earlier["settings"]):
                dependency.update(md5=_md5(stamp), size=len(stamp))
                kept += 1
    if lost and (project.root / "results").exists() and not project.settings.exists():
        raise RgbxError("The settings that made the results are absent. Run `dvc pull`.")
    if kept:
        rewrite(path, as_yaml(lock))
        yield f"{LOCK_FILE}: the results of {kept} stages are kept."
    if lost:
        yield f"DVC's cache lacks the settings of these, so they will run again: {', '.join(lost)}."


def carry_over_checkpoints(project: Project, params: Params) -> None:
    """Let each training that was interrupted under 0.3.0 go on from its checkpoint."""
    for name, experiment in params.experiments.items():
        runner = StageRunner.of(project, params, name)
        for step in map(steps_of(experiment).__getitem__, experiment.trainings()):
            ResumeRecords(project, params.mlflow, name).rekey(
                step.name, partial(_new_key, runner, step)
            )


def _new_key(runner: StageRunner, step: Step, record: RunRecord) -> str | None:
    """Today's key, if the record has the one that 0.3.0 gave this very training."""
    manifest, *measurements = (runner.results.folder / name for name in step.inputs)
    if not all(path.is_file() for path in (manifest, *measurements)):
        return None
    found = (item for path in measurements for item in read_json(path).items())
    rows = [row for key, row in found if isinstance(row, list) and key != "classes"]
    settings = _without_new_setting(runner.experiment, step)
    earlier_key = digest(
        runner.experiment.architecture.model_dump(),
        [settings["train"], EARLIER_LOSS | settings["loss"], rows or None],
        [file_digest(manifest), weights_digest(runner.starting_weights)],
        [record.tags["training_code"], version("torch"), version("timm")],
    )
    return runner.checkpoint_key(step) if record.digest == earlier_key else None


def _locked_content(project: Project, cache: Path, dependency: Any) -> bytes | None:
    """The stamp with which a stage last ran: in the workspace, or else in DVC's cache."""
    md5 = dependency["md5"]
    for path in (project.root / dependency["path"], cache / "files" / "md5" / md5[:2] / md5[2:]):
        if path.is_file() and _md5(path.read_bytes()) == md5:
            return path.read_bytes()
    return None


def same_settings(experiment: Experiment, step: Step, earlier: dict[str, Any]) -> bool:
    def comparable(settings: dict[str, Any]) -> dict[str, Any]:
        loss = {"loss": EARLIER_LOSS | settings.get("loss", {})}
        return {key: value for key, value in settings.items() if key != "template"} | loss

    today = (step.settings, _without_new_setting(experiment, step))
    return comparable(earlier) in map(comparable, today)


def _without_new_setting(experiment: Experiment, step: Step) -> dict[str, Any]:
    """0.3.0 trained as if it were 1. A recipe's value counts as code, and a user's as a change."""
    written = (layer.get(key) or {} for layer in experiment.layers for key in ("train", step.name))
    if not step.trains or any(section.get(NEW_SETTING, 1) != 1 for section in written):
        return step.settings
    train = {key: value for key, value in step.settings["train"].items() if key != NEW_SETTING}
    return step.settings | {"train": train}


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
