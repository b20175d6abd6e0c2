"""`rgbx init`: a new project, as a git repository with one commit."""

import shutil
import subprocess
from copy import deepcopy
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml.comments import CommentedMap

from pipeline.config.params import SECTIONS, parse_params_text
from pipeline.config.yaml_files import as_yaml, for_editing, inline
from pipeline.project.links import check_apart
from pipeline.project.paths import PARAMS_FILE, STAGES_FILE, Project
from pipeline.project.version_control import run_dvc
from pipeline.registry.fetch import fetched_model
from pipeline.scaffold.dvc_yaml import dvc_yaml
from rgbx.base.errors import RgbxError
from rgbx.base.validation import mapping
from rgbx.data.readers.catalogue import data_folder
from rgbx.experiments.defaults import data_section, experiment_name, model_for
from rgbx.experiments.experiment import DEFAULT_RECIPE, Experiment
from rgbx.experiments.network_check import check_networks
from rgbx.experiments.overrides import merge
from rgbx.experiments.seen import frames_of, shards_beside
from rgbx.models.catalogue import find_model
from rgbx.models.folder import CONFIG_FILE, WEIGHTS_FILE, load_model, read_config

TEMPLATE = files("pipeline") / "template"
START_FOLDER = "start"
DEMO_SCENES = 96
COPIED = {
    ".gitignore": "gitignore",
    ".dvcignore": "dvcignore",
    ".dvc/config": "dvc-config",
    ".dvc/.gitignore": "dvc-gitignore",
}
HINTS = {
    "x_kind": "thermal, depth or hha",
    "x_unit": "mm, cm, m or metres for each count; celsius or kelvin",
    "zero_is_missing": "whether 0 means no reading",
    "homography": "3x3, from pixels of the second image to pixels of RGB, from `rgbx align`",
    "classes": "rename them as you like",
    "label_ids": "each class's value in the label files",
    "ignore": "label values that are neither trained on nor scored",
    "background": "if it means unlabelled instead, move its value to ignore and drop the class",
    "split_by": "recording, order or frame",
}


class ProjectPlan(NamedTuple):
    """What the user has said to `rgbx init`."""

    data: Path | None
    dataset: str | None
    model: str | None
    recipe: str | None
    overrides: dict[str, Any]


def init_project(folder: Path, plan: ProjectPlan) -> list[Experiment]:
    """Return the selected experiments. Nothing is written unless all settings are valid."""
    if plan.dataset and not plan.data:
        raise RgbxError(f"--dataset {plan.dataset} needs --data, the folder that holds it.")
    names = (PARAMS_FILE, STAGES_FILE, ".git", *COPIED)
    if taken := [name for name in names if (folder / name).exists()]:
        raise RgbxError(f"{folder} already holds {', '.join(taken)}. Choose a new folder.")
    document = _params_document(folder, plan)
    text = as_yaml(document)
    params = parse_params_text(text)
    check_networks(params.experiments.values())
    contents = {name: TEMPLATE.joinpath(source).read_bytes() for name, source in COPIED.items()}
    contents |= {PARAMS_FILE: text.encode(), STAGES_FILE: dvc_yaml(document["selected"]).encode()}
    (folder / ".dvc").mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    _commit(folder, [PARAMS_FILE, STAGES_FILE, *COPIED], "Start an rgbx project")
    return [params.experiments[name] for name in params.selected]


def init_fine_tuning(folder: Path, plan: ProjectPlan, start: str) -> list[Experiment]:
    """The project gets a copy of `start`, which may be retrained or lie in another registry."""
    if (folder / START_FOLDER).exists():
        raise RgbxError(f"{folder} already holds {START_FOLDER}. Choose a new folder.")
    with fetched_model(start) as source:
        config = read_config(source)
        stored = config.architecture
        if not (source / WEIGHTS_FILE).is_file():
            raise RgbxError(f"{start} holds no {WEIGHTS_FILE}. Give a model folder.")
        own = mapping(plan.overrides.get("network"), "network")
        if (plan.model or plan.overrides.get("model") or stored.name) != stored.name or own:
            raise RgbxError(
                f"--from decides the model ({stored.name}) and its network. "
                "Leave out --model and --set network.KEY."
            )
        load_model(source)  # a damaged one is refused now
        overrides = plan.overrides | {"network": stored.all_settings | {"pretrained": START_FOLDER}}
        selected = init_project(folder, plan._replace(model=stored.name, overrides=overrides))
        (folder / START_FOLDER).mkdir(parents=True)
        shutil.copyfile(source / WEIGHTS_FILE, folder / START_FOLDER / WEIGHTS_FILE)
        # An earlier release's model is about to leave what tells its frames.
        here = Project.here()
        frames = frames_of(config, [*shards_beside(source), *here.all_shards()], here.splits)
        config.model_copy(update={"frames": frames}).write(folder / START_FOLDER / CONFIG_FILE)
    run_dvc(folder, "add", "--quiet", START_FOLDER)  # so that a clone can pull it
    _commit(folder, [f"{START_FOLDER}.dvc"], "Add the model to start from")
    return selected


def _params_document(folder: Path, plan: ProjectPlan) -> Any:
    document = for_editing(TEMPLATE.joinpath("settings.yaml").read_text(encoding="utf-8"))
    overrides, experiments = dict(plan.overrides), document["experiments"]
    merge(document, {key: overrides.pop(key) for key in SECTIONS if key in overrides})
    model = overrides.pop("model", plan.model)
    dataset = find_model(str(model)).dataset if model else None
    if plan.data:
        check_apart(folder, data_folder(plan.data))
        section = data_section(plan.data, plan.dataset, overrides.pop("data", None))
        model = model or model_for(section, plan.recipe or DEFAULT_RECIPE, overrides)
        name = experiment_name(section, model)
        own = CommentedMap(data=_commented(folder, section), model=model, recipe=DEFAULT_RECIPE)
        _keep_only(document, name, own)
    elif model and (name := f"demo_{model}") not in experiments:
        data = {"dataset": dataset, "scenes": DEMO_SCENES}
        experiments.insert(0, name, CommentedMap(data=data, model=model, recipe="quick"))
    if model:
        for other in (*document["selected"], model):
            document["selected"][other] = inline([name] if other == model else [])
    elif plan.recipe:
        _select_demos_with(plan.recipe, document["selected"])
    recipe = {"recipe": plan.recipe} if plan.recipe else {}
    for selected in (name for names in document["selected"].values() for name in names):
        merge(document["experiments"][selected], recipe | deepcopy(overrides))
    return document


def _select_demos_with(recipe: str, selected: Any) -> None:
    """A recipe that no model has stays, to be refused with the other settings."""
    lacking = [name for name in selected if recipe not in find_model(name).recipes]
    if len(lacking) < len(selected):
        selected.update({name: inline([]) for name in lacking})


def _keep_only(document: Any, name: str, experiment: CommentedMap) -> None:
    """The template's sweeps of this model now vary `experiment`. The others go."""
    for key, sweep in list(document["sweeps"].items()):
        if document["experiments"][sweep["experiment"]]["model"] == experiment["model"]:
            sweep["experiment"] = name
        else:
            del document["sweeps"][key]
    document["experiments"] = CommentedMap({name: experiment})


def _commented(folder: Path, section: dict[str, Any]) -> CommentedMap:
    """With a relative path for data in the project, and hints for a user's own data."""
    written = CommentedMap({key: inline(value) for key, value in section.items()})
    if Path(section["path"]).is_relative_to(folder.resolve()):
        written["path"] = str(Path(section["path"]).relative_to(folder.resolve()))
    if not section["dataset"]:
        for key in HINTS.keys() & section.keys():
            written.yaml_add_eol_comment(HINTS[key], key, column=0)
    return written


def _commit(folder: Path, files: list[str], message: str) -> None:
    """DVC's experiments and diffs need a commit to start from."""

    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)

    named = git("var", "GIT_COMMITTER_IDENT").returncode == 0
    author = () if named else ("-c", "user.name=rgbx", "-c", "user.email=rgbx@localhost")
    for command in (
        ("init",),
        ("add", *files),
        (*author, "commit", "-m", message),
    ):
        done = git(*command)
        if done.returncode:
            raise RgbxError(f"The project was written, but git failed: {done.stderr.strip()}")
