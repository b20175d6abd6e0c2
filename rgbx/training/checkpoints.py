"""Checkpoints: all that a training needs to go on exactly, in one safetensors file each."""

import json
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor

from rgbx.base.atomic import write_whole
from rgbx.base.errors import RgbxError
from rgbx.base.tensor_files import as_bytes, from_bytes

FORMAT = 1
KEPT = 2
LEAST_SECONDS = 5
GROWTH = 1 / 4
"""The interval as a share of the time trained, so that a young run also has something to keep."""
COST_SHARE = 1 / 100
"""The most of the time that checkpoints may take, unless the longest interval asks for more."""
_LAYOUT, _TENSOR = "layout", "$tensor"


class CheckpointStore(Protocol):
    """A folder in which a file appears whole or not at all."""

    def names(self) -> list[str]: ...
    def read(self, name: str) -> bytes: ...
    def write(self, name: str, content: bytes) -> None: ...
    def remove(self, name: str) -> None: ...


class FolderStore:
    """A `CheckpointStore` on this machine's disk."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def names(self) -> list[str]:
        return [path.name for path in self._folder.iterdir()]

    def read(self, name: str) -> bytes:
        return (self._folder / name).read_bytes()

    def write(self, name: str, content: bytes) -> None:
        write_whole(self._folder / name, content)

    def remove(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)


class CheckpointSaver:
    """Decides when a checkpoint is due, writes it beside the training, and keeps the last two."""

    def __init__(
        self, store: CheckpointStore, longest_interval: float, say: Callable[[str], None]
    ) -> None:
        self._store, self._longest, self._say = store, longest_interval, say
        self._started = self._last = time.monotonic()
        self._cost = 0.0
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def latest(self) -> dict[str, Any] | None:
        for name in reversed(self._names()):
            try:
                state = unpack(self._store.read(name))
                if state["format_version"] == FORMAT:
                    return state
            except (RgbxError, KeyError, ValueError):
                self._say(f"The checkpoint {name} is damaged, and is passed over.")
        return None

    def due(self) -> bool:
        now = time.monotonic()
        wanted = max(LEAST_SECONDS, GROWTH * (now - self._started), self._cost / COST_SHARE)
        interval = min(self._longest, wanted)
        return now - self._last >= interval and (self._writing is None or self._writing.done())

    def save(self, step: int, state: dict[str, Any]) -> None:
        """Returns once `state` is copied. The file is written while training goes on."""
        self.wait()
        began = time.monotonic()
        content = pack(state | {"format_version": FORMAT})
        self._writing = self._writer.submit(self._write, step, content, began)
        self._last = time.monotonic()

    def wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _write(self, step: int, content: bytes, began: float) -> None:
        name = f"step-{step:09d}.safetensors"
        try:
            self._store.write(name, content)
            for old in [other for other in self._names() if other <= name][:-KEPT]:
                self._store.remove(old)
        except OSError as error:
            self._say(f"The checkpoint of step {step} was not written ({error}). Training goes on.")
        self._cost = time.monotonic() - began

    def _names(self) -> list[str]:
        return sorted(name for name in self._store.names() if name.startswith("step-"))


def pack(state: dict[str, Any]) -> bytes:
    """`state` is JSON, but for tensors in any place."""
    tensors: dict[str, Tensor] = {}

    def set_aside(tensor: Tensor) -> dict[str, str]:
        key = str(len(tensors))
        tensors[key] = tensor
        return {_TENSOR: key}

    layout = bytearray(json.dumps(state, default=set_aside).encode())
    return as_bytes(tensors | {_LAYOUT: torch.frombuffer(layout, dtype=torch.uint8)})


def unpack(content: bytes) -> dict[str, Any]:
    tensors = from_bytes(content)
    return json.loads(
        tensors[_LAYOUT].numpy().tobytes(),
        object_hook=lambda part: tensors[part[_TENSOR]] if _TENSOR in part else part,
    )
