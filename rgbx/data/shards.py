"""WebDataset shards: plain tar files in which the members of one frame share a key.

The images keep the bytes of the user's files. `webdataset` writes and streams the shards. It is
given open files and decodes nothing, since it would take a path for a URL, corrupt 16-bit images
and load pickles.
"""

import hashlib
import json
import math
import sys
import tarfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from rgbx.base.digests import file_digest
from rgbx.base.errors import RgbxError
from rgbx.base.parallel import ordered_map
from rgbx.data.manifest import MANIFEST_FILE, Manifest, Shard
from rgbx.frames.decoding import decode, rgb_pixels
from rgbx.frames.pairs import Frame
from rgbx.frames.sensor import x_pixels

SHARD_BYTES = 128 * 2**20


@cache
def _webdataset() -> Any:
    """It works without PyTorch, which takes longer to import than a small data set to prepare."""
    if "torch" in sys.modules:
        return import_module("webdataset")
    sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        return import_module("webdataset")
    finally:  # so that the program can still import both as they are
        for name in list(sys.modules):
            if name.partition(".")[0] in ("torch", "webdataset"):
                del sys.modules[name]


class ShardWriter:
    """Writes one split as SPLIT-000000.tar and onwards. Equal frames give equal bytes."""

    def __init__(self, folder: Path, split: str) -> None:
        self._folder, self._split = folder, split
        self._shards: list[Shard] = []
        self._open_shard = ExitStack()
        self._writer = _webdataset().TarWriter
        self._tar: Any = None
        self._frames = 0

    def add(self, name: str, members: dict[str, bytes]) -> None:
        """`members` maps suffixes such as `rgb.png` to content."""
        if self._tar is None:
            file = self._open_shard.enter_context(self._path.open("wb"))
            writer = self._writer(file, user="", group="", mode=0o644, encoder=False, mtime=0)
            self._tar, self._bytes = self._open_shard.enter_context(writer), 0
        # One member at a time keeps their order. Keys are numbers, since a dot would cut them.
        for suffix, content in {"json": json.dumps({"name": name}).encode(), **members}.items():
            self._tar.write({"__key__": f"{self._frames:07d}", suffix: content})
            self._bytes += tarfile.BLOCKSIZE * (1 + math.ceil(len(content) / tarfile.BLOCKSIZE))
        self._frames += 1
        if self._bytes >= SHARD_BYTES:
            self.close()

    def close(self) -> list[Shard]:
        if self._tar is not None:
            self._open_shard.close()
            self._tar = None
            frames = self._frames - sum(shard.frames for shard in self._shards)
            self._shards.append(
                Shard(file=self._path.name, frames=frames, sha256=file_digest(self._path))
            )
        return self._shards

    @property
    def _path(self) -> Path:
        return self._folder / f"{self._split}-{len(self._shards):06d}.tar"


class ShardReader:
    """The frames of one split. Every shard is checked against the manifest first. Thread-safe.

    A pass in order is streamed. Training reads by position, which `webdataset` cannot, so that its
    order depends on the seed alone and can be resumed at any step.
    """

    def __init__(self, folder: Path, split: str) -> None:
        self.manifest = Manifest.read(folder / MANIFEST_FILE)
        self._split = self.manifest.splits[split]
        self._paths = [folder / shard.file for shard in self._split.shards]
        self._index: list[tuple[Path, dict[str, tuple[int, int]]]] = []
        self._indexing = threading.Lock()
        for path, shard in zip(self._paths, self._split.shards, strict=True):
            if not path.is_file() or file_digest(path) != shard.sha256:
                raise RgbxError(
                    f"The shard {path} is missing or damaged. Restore it with "
                    "`dvc checkout --force`, or delete its folder and prepare again."
                )

    def __len__(self) -> int:
        return self._split.frames

    def __iter__(self) -> Iterator[Frame]:
        return self.stream(range(len(self)))

    def stream(self, positions: Iterable[int]) -> Iterator[Frame]:
        """The frames at `positions`, in the order of the split, decoded on all cores."""
        wanted = set(positions)
        samples = (sample for position, sample in enumerate(self._samples()) if position in wanted)
        return ordered_map(self._decode, samples)

    def __getitem__(self, position: int) -> Frame:
        return self._decode(self._sample(position))

    def label(self, position: int) -> np.ndarray:
        """Without decoding the images."""
        return decode(self._sample(position)["label.png"]).pixels

    def images_digest(self, position: int) -> str:
        """Of the two images' files, whatever the frame's name and label."""
        members = self._sample(position)
        images = (members[suffix] for suffix in members if suffix not in ("json", "label.png"))
        return hashlib.sha256(b"".join(images)).hexdigest()

    def _decode(self, sample: dict[str, bytes]) -> Frame:
        content = {suffix.partition(".")[0]: member for suffix, member in sample.items()}
        if "rgbx" in content:
            picture = decode(content["rgbx"])
            x = np.ascontiguousarray(picture.pixels[..., 3])
        else:
            picture = decode(content["rgb"])
            x = x_pixels(decode(content["x"]), self.manifest.inputs.sensor.kind)
        name = json.loads(content["json"])["name"]
        return Frame(name, rgb_pixels(picture), x, decode(content["label"]).pixels)

    def _samples(self) -> Iterator[dict[str, bytes]]:
        tars = _webdataset().tariterators
        for path in self._paths:
            with path.open("rb") as file:
                members = tars.tar_file_expander([{"url": path.name, "stream": file}])
                yield from tars.group_by_keys(members)

    def _sample(self, position: int) -> dict[str, bytes]:
        with self._indexing:
            self._index = self._index or [
                (path, members) for path in self._paths for members in _member_places(path)
            ]
        path, members = self._index[position]
        sample = {}
        with path.open("rb") as file:
            for suffix, (offset, size) in members.items():
                file.seek(offset)
                sample[suffix] = file.read(size)
        return sample


def _member_places(shard: Path) -> Iterable[dict[str, tuple[int, int]]]:
    """For each frame, the offset and size of its members by their suffix."""
    frames: dict[str, dict[str, tuple[int, int]]] = {}
    with tarfile.open(shard) as tar:
        for member in tar:
            key, _, suffix = member.name.partition(".")
            frames.setdefault(key, {})[suffix] = (member.offset_data, member.size)
    return frames.values()
