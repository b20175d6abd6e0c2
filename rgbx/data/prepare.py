"""Raw data to shards and their manifest."""

import logging
from pathlib import Path

from rgbx.data.manifest import MANIFEST_FILE, Manifest
from rgbx.data.raw import DataError
from rgbx.data.settings import DataSettings
from rgbx.data.shards import ShardWriter
from rgbx.data.survey import Survey
from rgbx.errors import RgbxError
from rgbx.folders import replacing


def prepare(raw: Path, out: Path, settings: DataSettings, threads: int | None = None) -> Manifest:
    """Replace the folder `out`, but only once every frame has passed its checks."""
    if (
        out.exists()
        and not (out / MANIFEST_FILE).exists()
        and any(f.suffix != ".tar" for f in out.iterdir())
    ):
        raise RgbxError(f"{out} holds other files than shards. Choose another folder.")
    survey = Survey(raw, settings)
    with replacing(out) as folder:
        writers = {split: ShardWriter(folder, split) for split in survey.splits}
        try:
            for split, examined in survey.frames("prepare", threads):
                if not survey.problems:
                    writers[split].add(examined.frame.name, examined.members)
        finally:
            shards = {split: writer.close() for split, writer in writers.items()}
        if survey.problems:
            raise DataError(survey.problems)
        manifest = survey.manifest(shards)
        manifest.write(folder / MANIFEST_FILE)
    for note in survey.notes():
        logging.getLogger(__name__).warning("Note: %s", note)
    return manifest
