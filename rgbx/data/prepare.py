"""Raw data to shards and their manifest."""

import logging
from pathlib import Path

from rgbx.base.atomic import replacing
from rgbx.base.errors import DataError, RgbxError
from rgbx.data.checks.dataset import DatasetCheck
from rgbx.data.manifest import MANIFEST_FILE, Manifest
from rgbx.data.settings import DataSettings
from rgbx.data.shards import ShardWriter
from rgbx.data.splits.frame_list import FRAME_LIST_FILE, FrameList, as_entry
from rgbx.data.splits.history import FrameHistory


def prepare(
    raw: Path,
    out: Path,
    settings: DataSettings,
    history: FrameHistory | None = None,
    threads: int | None = None,
) -> Manifest:
    """Replace the folder `out`, but only once every frame has passed its checks."""
    if (
        out.exists()
        and not (out / MANIFEST_FILE).exists()
        and any(f.suffix != ".tar" and f.name != FRAME_LIST_FILE for f in out.iterdir())
    ):
        raise RgbxError(f"{out} holds other files than shards. Choose another folder.")
    checked = DatasetCheck(raw, settings, history)
    entries: dict[str, list[str]] = {split: [] for split in checked.splits}
    with replacing(out) as folder:
        writers = {split: ShardWriter(folder, split) for split in checked.splits}
        try:
            for split, passed in checked.frames("prepare", threads):
                if not checked.problems:
                    writers[split].add(passed.frame.name, passed.members)
                    entries[split].append(as_entry(passed.id, passed.frame.name))
        finally:
            shards = {split: writer.close() for split, writer in writers.items()}
        if checked.problems:
            raise DataError(checked.problems)
        FrameList(splits=entries).write(folder / FRAME_LIST_FILE)
        manifest = checked.manifest(shards)
        manifest.write(folder / MANIFEST_FILE)
    for note in checked.notes():
        logging.getLogger(__name__).warning("Note: %s", note)
    return manifest
