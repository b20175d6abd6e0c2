"""Writing a sweep's winner into params.yaml."""

from typing import Any

from pipeline.config.params import parse_params_text, read_project_file
from pipeline.config.yaml_files import as_yaml, for_editing, rewrite
from pipeline.project.paths import Project
from pipeline.sweeps.journal import JOURNAL_FILE, Journal, latest
from rgbx.base.errors import RgbxError
from rgbx.experiments.overrides import merge, nested


def adopt(project: Project, name: str) -> tuple[str, dict[str, Any]]:
    """Return the experiment and its new values. Comments and all other settings stay."""
    path = latest(project, name) / JOURNAL_FILE
    journal = Journal.read(path) if path.exists() else None
    if not journal or not journal.trials or any(t.status == "running" for t in journal.trials):
        raise RgbxError(f"The sweep {name} has not run to its end. Run `rgbx sweep {name}`.")
    winner = journal.ranked()[0]
    if winner.miou is None:
        raise RgbxError(f"No trial of {name} finished.")
    before = read_project_file(project.params)
    experiment = parse_params_text(before).experiment(journal.experiment)
    document = for_editing(before)
    experiments = document["experiments"]
    # Copies, since a YAML alias or merge key may share a section with other experiments.
    written = experiments[journal.experiment] = _unshared(experiments[journal.experiment])
    overrides = nested(winner.values)
    if "samples" in overrides.get("train", {}):
        overrides["train"].setdefault("epochs", None)  # a written one would take precedence
    # In a trial, a value for train also holds where an extra training has one of its own.
    for section in experiment.extra_trainings:
        for key in overrides.get("train", {}).keys() & (written.get(section) or {}):
            overrides.setdefault(section, {}).setdefault(key, overrides["train"][key])
    for section in overrides.keys() & written.keys():
        written[section] = _unshared(written[section])
    merge(written, overrides)
    after = as_yaml(document)
    parse_params_text(after)
    rewrite(project.params, after)
    return journal.experiment, winner.values


def _unshared(section: Any) -> Any:
    if section is None:
        return None
    copy = section.copy()
    copy.yaml_set_anchor(None)
    return copy
