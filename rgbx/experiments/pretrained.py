"""Weights that `network.pretrained` names: a backbone's file, or a model folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rgbx.base.digests import digest, file_digest
from rgbx.base.errors import RgbxError
from rgbx.experiments.experiment import Experiment
from rgbx.models.folder import CONFIG_FILE, MODEL_FILES, WEIGHTS_FILE, read_config


@contextmanager
def naming_setting(experiment: Experiment) -> Iterator[None]:
    try:
        yield
    except RgbxError as error:
        raise RgbxError(f"experiments.{experiment.name}.network.pretrained: {error}") from None


def check_pretrained(experiment: Experiment, path: Path) -> Path:
    """Return `path` if the experiment can start from it."""
    with naming_setting(experiment):
        if not path.exists():
            raise RgbxError(f"{path} does not exist.")
        if path.is_dir():
            experiment.architecture.check_same(read_config(path).architecture)
            if not (path / WEIGHTS_FILE).is_file():
                raise RgbxError(f"{path} holds no {WEIGHTS_FILE}.")
        elif path.name in MODEL_FILES and path.with_name(CONFIG_FILE).exists():
            raise RgbxError(f"this is part of a model. Give its folder, {path.parent}.")
    return path


def weights_digest(path: Path | None) -> str | None:
    if path and path.is_dir():
        return digest([file_digest(path / name) for name in MODEL_FILES])
    return file_digest(path) if path else None
