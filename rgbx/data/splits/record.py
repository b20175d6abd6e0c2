"""splits.json: the split that each frame was first given. It only ever grows."""

from pathlib import Path
from typing import Self

from pydantic import Field

from rgbx.base.schema import Document
from rgbx.data.manifest import MANIFEST_FILE, Manifest
from rgbx.data.settings import DataSettings
from rgbx.data.splits.frame_list import FRAME_LIST_FILE, read_frame_list
from rgbx.data.splits.model_frames import ModelFrames

Entries = dict[str, list[str]]
"""As in a `FrameList`."""


class SplitRecord(Document):
    shards: list[str] = Field(default_factory=list)
    """The fingerprints of the shards that have been entered."""
    frames: dict[int, dict[str, Entries]] = Field(default_factory=dict)
    """By `data.seed`, and then by the `data.path` at which a frame was first met."""
    earlier: dict[str, ModelFrames] = Field(default_factory=dict)
    """By fingerprint, the frames of shards from before 0.5.0, whose models record none."""

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls.read(path) if path.exists() else cls()

    def add_if_new(self, shards: Path, data: DataSettings) -> None:
        manifest = shards / MANIFEST_FILE
        if manifest.is_file() and Manifest.read(manifest).fingerprint not in self.shards:
            self.add(shards, data)

    def add(self, shards: Path, data: DataSettings) -> None:
        """Only what rgbx has decided is entered: not a data set's own splits, nor the demo's."""
        manifest = Manifest.read(shards / MANIFEST_FILE)
        held_out = [name for name, split in manifest.splits.items() if split.held_out]
        decided, unlisted = held_out and data.path, not (shards / FRAME_LIST_FILE).exists()
        if not decided and not unlisted:
            return
        listed = read_frame_list(shards)
        if manifest.fingerprint not in self.shards:
            self.shards.append(manifest.fingerprint)
        if unlisted:
            self.earlier[manifest.fingerprint] = listed.after(ModelFrames())
        if decided:
            sources = self.frames.setdefault(data.seed, {})
            known = {e for source in sources.values() for split in source.values() for e in split}
            for split in ("train", *held_out):
                if new := [entry for entry in listed.splits[split] if entry not in known]:
                    sources.setdefault(str(data.path), {}).setdefault(split, []).extend(new)
