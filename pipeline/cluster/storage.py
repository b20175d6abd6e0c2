"""Folders that the driver and all workers reach: on a shared disk, or in S3."""

import io
import os
import shutil
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO

from filelock import FileLock
from pyarrow import fs

from pipeline.project.paths import Project
from rgbx.base.digests import digest

S3 = "s3://"
PARTIAL = ".partial-"
CHUNK_BYTES = 2**24
CACHE_SECONDS = 14 * 24 * 3600


@dataclass(frozen=True)
class StorageFolder:
    """Its files appear whole or not at all. It holds no credentials, so it can travel."""

    uri: str
    endpoint: str | None = None

    def __truediv__(self, name: str) -> "StorageFolder":
        return replace(self, uri=f"{self.uri.rstrip('/')}/{name}")

    def located(self, project: Project) -> "StorageFolder":
        return self if self.uri.startswith(S3) else StorageFolder(str(project.locate(self.uri)))

    def names(self) -> list[str]:
        found = self._system.get_file_info(fs.FileSelector(self._path, allow_not_found=True))
        return [info.base_name for info in found if info.is_file]

    def read(self, name: str) -> bytes:
        with self._system.open_input_file(f"{self._path}/{name}") as file:
            return file.read()

    def write(self, name: str, content: bytes) -> None:
        self._put(name, io.BytesIO(content))

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._system.delete_file(f"{self._path}/{name}")

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            self._system.delete_dir(self._path)

    def copy_to(self, target: "StorageFolder", names: Iterable[str] | None = None) -> None:
        """Those of its files that `target` lacks."""
        present = target.names()
        for name in self.names() if names is None else names:
            if name not in present and not name.startswith(PARTIAL):
                with self._system.open_input_file(f"{self._path}/{name}") as source:
                    target._put(name, source)

    def on_this_machine(self) -> Path:
        """The folder itself, or a cached copy. For folders whose files never change."""
        if not self.uri.startswith(S3):
            return Path(self.uri)
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rgbx"
        copy = cache / digest(self.uri, self.endpoint)
        copy.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "lock"):
            copy.touch()
            for other in cache.iterdir():
                if other.is_dir() and time.time() - other.stat().st_mtime > CACHE_SECONDS:
                    shutil.rmtree(other)
            self.copy_to(StorageFolder(str(copy)))
        return copy

    def _put(self, name: str, source: IO[bytes]) -> None:
        partial = f"{PARTIAL}{uuid.uuid4().hex}"
        local = not self.uri.startswith(S3)
        if local:
            self._system.create_dir(self._path)
        try:
            with self._system.open_output_stream(f"{self._path}/{partial}", None) as file:
                shutil.copyfileobj(source, file, CHUNK_BYTES)
            if local:  # or a power cut could keep the new name and lose the content
                with open(f"{self._path}/{partial}", "rb") as written:
                    os.fsync(written.fileno())
            self._system.move(f"{self._path}/{partial}", f"{self._path}/{name}")
        except BaseException:
            with suppress(OSError):
                self.remove(partial)
            raise

    @property
    def _path(self) -> str:
        return self.uri.removeprefix(S3).rstrip("/")

    @property
    def _system(self) -> fs.FileSystem:
        return _s3(self.endpoint) if self.uri.startswith(S3) else fs.LocalFileSystem()


@cache
def _s3(endpoint: str | None) -> fs.FileSystem:
    endpoint = (
        endpoint or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    )
    # Amazon's client asks a cloud metadata address for its region and role. Only a machine that
    # uses Amazon's own S3, and has been given no keys, has a reason to.
    if endpoint or "AWS_ACCESS_KEY_ID" in os.environ:
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    return fs.S3FileSystem(endpoint_override=endpoint, connect_timeout=5, request_timeout=60)
