"""`rgbx init`: a new project, as a git repository with one commit."""

import shutil
import subprocess
from copy import deepcopy
from importlib.resources import files
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap, CommentedSeq

from pipeline.config.params import (
    SECTIONS,
    as_yaml,
    check_backbones,
    for_editing,
    parse_params_text,
)
from pipeline.project.links import check_apart
from pipeline.project.paths import PARAMS_FILE
from pipeline.registry.fetch import fetched_model
from rgbx.base.errors import RgbxError
from rgbx.base.validation import mapping, validate
from rgbx.data.detection.settings import detect_settings
from rgbx.data.readers.catalogue import check_present, data_folder
from rgbx.data.settings import DataSettings
from rgbx.experiments.experiment import DEFAULT_RECIPE
from rgbx.experiments.overrides import merge
from rgbx.models.folder import CONFIG_FILE, WEIGHTS_FILE, read_config

TEMPLATE = files("pipeline") / "template"
START_FOLDER = "start"
COPIED = {
    "dvc.yaml": "stages.yaml",
    ".gitignore": "gitignore",
    ".dvcignore": "dvcignore",
    ".dvc/config": "dvc-config",
    ".dvc/.gitignore": "dvc-gitignore",
}
HINTS = {
    "x_kind": "thermal, depth or hha",
    "x_unit": "mm, cm or m",
    "zero_is_missing": "whether 0 means no reading",
    "homography": "3x3, from pixels of the second image to pixels of RGB, if they are not aligned",
    "classes": "rename them as you like",
    "label_ids": "each class's value in the label files",
    "ignore": "label values that are neither trained on nor scored",
    "background": "if it means unlabelled instead, move its value to ignore and drop the class",
    "split_by": "recording, order or frame",
}


def init_project(
    folder: Path,
    data: Path | None,
    dataset: str | None,
    model: str | None,
    recipe: str | None,
    overrides: dict[str, Any],
) -> list[str]:
    """Return the selected experiments. Nothing is written unless all settings are valid."""
    if dataset and not data:
        raise RgbxError(f"--dataset {dataset} needs --data, the folder that holds it.")
    taken = [name for name in (PARAMS_FILE, ".git", *COPIED) if (folder / name).exists()]
    if taken:
        raise RgbxError(f"{folder} already holds {', '.join(taken)}. Choose a new folder.")
    document = for_editing(TEMPLATE.joinpath("settings.yaml").read_text(encoding="utf-8"))
    overrides = dict(overrides)
    merge(document, {key: overrides.pop(key) for key in SECTIONS if key in overrides})
    model = overrides.pop("model", model)
    if data:
        check_apart(folder, data_folder(data))
        section = _data_section(folder, data, dataset, overrides.pop("data", None))
        model = model or ("lrfnet" if _is_thermal(section) else "glpnet")
        name = f"{section.get('dataset') or 'own'}_{model}"
        document["experiments"].insert(
            0, name, CommentedMap(data=section, model=model, recipe=DEFAULT_RECIPE)
        )
        document["selected"][model] = [name]
        for sweep in document["sweeps"].values():
            if sweep["experiment"] == f"demo_{model}":
                sweep["experiment"] = name
    for other, names in document["selected"].items():
        document["selected"][other] = _inline(list(names) if model in (None, other) else [])
    selected = [name for names in document["selected"].values() for name in names]
    for name in selected:
        merge(
            document["experiments"][name],
            ({"recipe": recipe} if recipe else {}) | deepcopy(overrides),
        )
    text = as_yaml(document)
    check_backbones(parse_params_text(text).experiments.values())

    copied = {name: TEMPLATE.joinpath(source).read_bytes() for name, source in COPIED.items()}
    (folder / ".dvc").mkdir(parents=True, exist_ok=True)
    (folder / PARAMS_FILE).write_text(text, encoding="utf-8")
    for name, content in copied.items():
        (folder / name).write_bytes(content)
    _commit(folder)
    return selected


def init_fine_tuning(
    start: str,
    folder: Path,
    data: Path | None,
    dataset: str | None,
    model: str | None,
    recipe: str | None,
    overrides: dict[str, Any],
) -> list[str]:
    """The project gets a copy of `start`, which may be retrained or lie in another registry."""
    if (folder / START_FOLDER).exists():
        raise RgbxError(f"{folder} already holds {START_FOLDER}. Choose a new folder.")
    with fetched_model(start) as (source, _):
        stored = read_config(source).architecture
        if not (source / WEIGHTS_FILE).is_file():
            raise RgbxError(f"{start} holds no {WEIGHTS_FILE}. Give a model folder.")
        own = mapping(overrides.get("network"), "network")
        if (model or overrides.get("model") or stored.name) != stored.name or own:
            raise RgbxError(
                f"--from decides the model ({stored.name}) and its network. "
                "Leave out --model and --set network.KEY."
            )
        network = stored.model_settings | {"pretrained": START_FOLDER}
        overrides = overrides | {"network": network}
        names = init_project(folder, data, dataset, stored.name, recipe, overrides)
        (folder / START_FOLDER).mkdir(parents=True)
        for name in (CONFIG_FILE, WEIGHTS_FILE):
            shutil.copyfile(source / name, folder / START_FOLDER / name)
    return names


def _data_section(folder: Path, data: Path, dataset: str | None, overrides: object) -> CommentedMap:
    check_present(data, validate(DataSettings, {"path": str(data), "dataset": dataset}, "data"))
    data = data_folder(data.resolve())
    inside = data.is_relative_to(folder.resolve())
    written = {
        "path": str(data.relative_to(folder.resolve()) if inside else data),
        "dataset": dataset,
    }
    written |= mapping(overrides, "data")
    written |= detect_settings(data, validate(DataSettings, written, "data"))
    section = CommentedMap({key: _inline(value) for key, value in written.items()})
    if not section["dataset"]:
        for key in HINTS.keys() & section.keys():
            section.yaml_add_eol_comment(HINTS[key], key, column=0)
    return section


def _is_thermal(section: dict[str, Any]) -> bool:
    settings = validate(DataSettings, section, "data")
    return (settings.x_kind or (settings.known and settings.known.x_kind)) == "thermal"


def _inline(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    sequence = CommentedSeq(value)
    sequence.fa.set_flow_style()
    return sequence


def _commit(folder: Path) -> None:
    """DVC's experiments and diffs need a commit to start from."""

    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)

    named = git("var", "GIT_COMMITTER_IDENT").returncode == 0
    author = () if named else ("-c", "user.name=rgbx", "-c", "user.email=rgbx@localhost")
    for command in (
        ("init",),
        ("add", PARAMS_FILE, *COPIED),
        (*author, "commit", "-m", "Start an rgbx project"),
    ):
        done = git(*command)
        if done.returncode:
            raise RgbxError(f"The project was written, but git failed: {done.stderr.strip()}")
