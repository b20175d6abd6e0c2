"""Raw data to shards and their manifest."""

import logging
from pathlib import Path

from rgbx.base.atomic import replacing
from rgbx.base.errors import DataError, RgbxError
from rgbx.data.checks.dataset import DatasetCheck
from rgbx.data.manifest import MANIFEST_FILE, Manifest
from rgbx.data.settings import DataSettings
from rgbx.data.shards import ShardWriter


def prepare(raw: Path, out: Path, settings: DataSettings, threads: int | None = None) -> Manifest:
    """Replace the folder `out`, but only once every frame has passed its checks."""
    if (
        out.exists()
        and not (out / MANIFEST_FILE).exists()
        and any(f.suffix != ".tar" for f in out.iterdir())
    ):
        raise RgbxError(f"{out} holds other files than shards. Choose another folder.")
    checked = DatasetCheck(raw, settings)
    with replacing(out) as folder:
        writers = {split: ShardWriter(folder, split) for split in checked.splits}
        try:
            for split, passed in checked.frames("prepare", threads):
                if not checked.problems:
                    writers[split].add(passed.frame.name, passed.members)
        finally:
            shards = {split: writer.close() for split, writer in writers.items()}
        if checked.problems:
            raise DataError(checked.problems)
        manifest = checked.manifest(shards)
        manifest.write(folder / MANIFEST_FILE)
    for note in checked.notes():
        logging.getLogger(__name__).warning("Note: %s", note)
    return manifest
