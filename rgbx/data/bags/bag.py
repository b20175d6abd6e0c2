"""A bag's image messages, whatever its container and however much of it is left."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from rosbags import rosbag1, rosbag2

from rgbx.base.errors import RgbxError, first_line
from rgbx.data.bags.records import COMPRESSED, RAW, Record
from rgbx.data.bags.salvage import ROS1_START, mcap_records, ros1_records, sqlite_records
from rgbx.frames.files import natural_order

SALVAGERS = {
    ROS1_START: ros1_records,
    b"\x89MCAP0\r\n": mcap_records,
    b"SQLite format 3": sqlite_records,
}
"""By a file's first bytes."""


class Bag:
    """Each pass gives a topic's messages in the same order."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise RgbxError(f"{path} does not exist.")
        self.path = path.parent if path.name == "metadata.yaml" else path
        self.faults: dict[Path, str] = {}
        """Of the files that end early or are damaged."""
        self._stack = ExitStack()
        self._reader: rosbag1.Reader | rosbag2.Reader | None = None

    def __enter__(self) -> Self:
        is_ros1 = _starts_with(self.path, ROS1_START)
        try:
            if not self.path.is_dir() or not any(self.path.glob("*-wal")):
                self._reader = rosbag1.Reader(self.path) if is_ros1 else rosbag2.Reader(self.path)
                self._stack.enter_context(self._reader)
        except PermissionError:
            raise
        except Exception as error:  # a damaged file fails in many ways, assertions among them
            self._give_up_index(error)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def records(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        """Of all image topics, or of those. Damage that the index hid raises `Restart`."""
        if not self._reader:
            for file in self._files():
                yield from self._salvaged(file, topics)
            return
        is_ros1 = isinstance(self._reader, rosbag1.Reader)
        wanted = [
            one for one in self._reader.connections if _is_wanted(one.topic, one.msgtype, topics)
        ]
        try:
            for connection, received, content in self._reader.messages(wanted) if wanted else ():
                yield Record(connection.topic, connection.msgtype, received, content, is_ros1)
        except Exception as error:
            self._give_up_index(error)
            raise Restart(f"{self.path} is damaged.") from None

    def _give_up_index(self, error: Exception) -> None:
        self._reader = None
        if not self._files():
            raise RgbxError(
                f"{self.path} cannot be read as a bag ({first_line(error).rstrip('.')}). Give a "
                ".bag, .mcap or .db3 file, or the folder of a ROS 2 bag."
            ) from None

    def _files(self) -> list[Path]:
        inside = [*self.path.glob("*.mcap"), *self.path.glob("*.db3")]
        files = sorted(inside, key=lambda file: natural_order(file.name)) or [self.path]
        return [file for file in files if any(_starts_with(file, start) for start in SALVAGERS)]

    def _salvaged(self, file: Path, topics: Collection[str] | None) -> Iterator[Record]:
        read = next(read for start, read in SALVAGERS.items() if _starts_with(file, start))
        if read is ros1_records:
            self.faults[file] = "it has no whole index"
        try:
            yield from (one for one in read(file) if _is_wanted(one.topic, one.type, topics))
        except Exception as error:
            self.faults[file] = first_line(error).rstrip(".")


class Restart(RgbxError):
    """The next pass reads the bag from its start, and gives what is whole."""


def _is_wanted(topic: str, kind: str, topics: Collection[str] | None) -> bool:
    return kind in (RAW, COMPRESSED) and (topics is None or topic in topics)


def _starts_with(path: Path, start: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(start)) == start
