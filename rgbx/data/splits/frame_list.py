"""frames.json, beside the shards: which frames they hold."""

from pathlib import Path

from rgbx.base.schema import Document
from rgbx.data.manifest import MANIFEST_FILE, Manifest
from rgbx.data.shards import ShardReader
from rgbx.data.splits.frame_ids import frame_id
from rgbx.data.splits.model_frames import ModelFrames
from rgbx.data.splits.recordings import whole_recordings

FRAME_LIST_FILE = "frames.json"


class FrameList(Document):
    splits: dict[str, list[str]]
    """An entry for each frame, in the order of the shards."""

    def ids(self) -> dict[str, list[str]]:
        return {
            split: [id_and_name(entry)[0] for entry in entries]
            for split, entries in self.splits.items()
        }

    def after(self, start: ModelFrames) -> ModelFrames:
        """Those of a model that is trained on these shards."""
        names = ((id_and_name(e)[1], split) for split in self.splits for e in self.splits[split])
        return start.followed_by(self.ids(), whole_recordings(names))


def as_entry(identity: str, name: str) -> str:
    return f"{identity} {name}"


def id_and_name(entry: str) -> tuple[str, str]:
    identity, _, name = entry.partition(" ")
    return identity, name


def read_frame_list(shards: Path) -> FrameList:
    """Shards from before 0.5.0 have no list, and are decoded for it."""
    if (shards / FRAME_LIST_FILE).exists():
        return FrameList.read(shards / FRAME_LIST_FILE)
    return FrameList(
        splits={
            split: [as_entry(frame_id(f.name, f.rgb), f.name) for f in ShardReader(shards, split)]
            for split in Manifest.read(shards / MANIFEST_FILE).splits
        }
    )
