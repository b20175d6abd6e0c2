"""The frames that a stored model has seen. Models from before 0.5.0 are traced to their data."""

from collections.abc import Iterable
from pathlib import Path

from rgbx.data.manifest import MANIFEST_FILE, Manifest
from rgbx.data.splits.frame_list import read_frame_list
from rgbx.data.splits.model_frames import ModelFrames
from rgbx.data.splits.record import SplitRecord
from rgbx.experiments.results import WORK_FOLDER
from rgbx.models.folder import ModelConfig

STARTED_FROM_KEY = "started_from_sha256"


def shards_beside(model: Path) -> list[Path]:
    """Where `dvc repro` and `rgbx.train` leave those of a model folder or an export."""
    folder = (model if model.is_dir() else model.parent).absolute()
    return [folder.parent / "shards", folder / WORK_FOLDER / "shards"]


def shards_with(fingerprint: str, places: Iterable[Path]) -> Path | None:
    """Any that hold these very frames."""
    for shards in places:
        manifest = shards / MANIFEST_FILE
        if manifest.is_file() and Manifest.read(manifest).fingerprint == fingerprint:
            return shards
    return None


def frames_of(config: ModelConfig, places: Iterable[Path], splits_file: Path) -> ModelFrames | None:
    """None if neither the model, the record nor the shards in any of `places` can tell."""
    if config.frames:
        return config.frames
    frames = SplitRecord.at(splits_file).earlier.get(config.data_fingerprint)
    if not frames and (shards := shards_with(config.data_fingerprint, places)):
        frames = read_frame_list(shards).after(ModelFrames())
    complete = STARTED_FROM_KEY not in config.origin
    return frames.model_copy(update={"complete": complete}) if frames else None
