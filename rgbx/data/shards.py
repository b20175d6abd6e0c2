"""WebDataset shards: plain tar files in which the members of one frame share a key.

The images keep the bytes of the user's files. Frames are read by position, so that the order of
training depends on its seed alone, and evaluation sees each frame exactly once.
"""

import io
import json
import tarfile
from pathlib import Path

import numpy as np

from rgbx.base.digests import file_digest
from rgbx.base.errors import RgbxError
from rgbx.data.manifest import MANIFEST_FILE, Manifest, Shard
from rgbx.frames.decoding import decode, rgb_pixels
from rgbx.frames.pairs import Frame
from rgbx.frames.sensor import x_pixels

SHARD_BYTES = 128 * 2**20


class ShardWriter:
    """Writes one split as SPLIT-000000.tar and onwards. Equal frames give equal bytes."""

    def __init__(self, folder: Path, split: str) -> None:
        self._folder, self._split = folder, split
        self._shards: list[Shard] = []
        self._tar: tarfile.TarFile | None = None
        self._frames = 0

    def add(self, name: str, members: dict[str, bytes]) -> None:
        """`members` maps suffixes such as `rgb.png` to content."""
        if self._tar is None:
            self._tar = tarfile.open(self._path, "w", format=tarfile.USTAR_FORMAT)  # noqa: SIM115
        # Keys are numbers, because WebDataset cuts a key at its first dot.
        for suffix, content in {"json": json.dumps({"name": name}).encode(), **members}.items():
            member = tarfile.TarInfo(f"{self._frames:07d}.{suffix}")
            member.size = len(content)
            self._tar.addfile(member, io.BytesIO(content))
        self._frames += 1
        if self._tar.offset >= SHARD_BYTES:
            self.close()

    def close(self) -> list[Shard]:
        if self._tar is not None:
            self._tar.close()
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
    """The frames of one split. Every shard is checked against the manifest first. Thread-safe."""

    def __init__(self, folder: Path, split: str) -> None:
        self.manifest = Manifest.read(folder / MANIFEST_FILE)
        self._index: list[tuple[Path, dict[str, tuple[int, int]]]] = []
        for shard in self.manifest.splits[split].shards:
            path = folder / shard.file
            if not path.is_file() or file_digest(path) != shard.sha256:
                raise RgbxError(
                    f"The shard {path} is missing or damaged. Restore it with "
                    "`dvc checkout --force`, or delete its folder and prepare again."
                )
            frames: dict[str, dict[str, tuple[int, int]]] = {}
            with tarfile.open(path) as tar:
                for member in tar:
                    key, role = member.name.split(".")[:2]
                    frames.setdefault(key, {})[role] = (member.offset_data, member.size)
            self._index += [(path, members) for members in frames.values()]

    def __len__(self) -> int:
        return len(self._index)

    def __getitem__(self, position: int) -> Frame:
        content = self._content(position)
        if "rgbx" in content:
            picture = decode(content["rgbx"])
            x = np.ascontiguousarray(picture.pixels[..., 3])
        else:
            picture = decode(content["rgb"])
            x = x_pixels(decode(content["x"]), self.manifest.inputs.sensor.kind)
        name = json.loads(content["json"])["name"]
        return Frame(name, rgb_pixels(picture), x, decode(content["label"]).pixels)

    def label(self, position: int) -> np.ndarray:
        """Without decoding the images."""
        return decode(self._content(position)["label"]).pixels

    def _content(self, position: int) -> dict[str, bytes]:
        path, members = self._index[position]
        content = {}
        with path.open("rb") as file:
            for role, (offset, size) in members.items():
                file.seek(offset)
                content[role] = file.read(size)
        return content


def spread(frames: int, wanted: int | None) -> list[int]:
    """That many positions, evenly spread over a split. None: all."""
    wanted = frames if wanted is None else min(wanted, frames)
    return [i * frames // wanted for i in range(wanted)]
