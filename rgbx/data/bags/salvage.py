"""Reading a bag from its start for as long as it is whole.

A recorder that is killed writes no index, and `rosbags` opens only bags that have one.
"""

import bz2
import io
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

import lz4.frame
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader

from rgbx.data.bags.records import LARGEST_MESSAGE, Record
from rgbx.frames.pairing.by_time import SECOND

ROS1_START = b"#ROSBAG V2.0\n"
MESSAGE, CHUNK, CONNECTION = b"\x02", b"\x05", b"\x07"
LARGEST_CHUNK = 4 * LARGEST_MESSAGE


def ros1_records(path: Path) -> Iterator[Record]:
    connections: dict[bytes, tuple[str, str]] = {}
    with path.open("rb") as file:
        file.seek(len(ROS1_START))
        for header, content in _ros1_entries(file):
            if header[b"op"] == CONNECTION:
                kind = _fields(content)[b"type"].decode().replace("/", "/msg/")
                connections[header[b"conn"]] = header[b"topic"].decode(), kind
            elif header[b"op"] == MESSAGE:
                seconds, nanoseconds = struct.unpack("<2I", header[b"time"])
                received = seconds * SECOND + nanoseconds
                yield Record(*connections[header[b"conn"]], received, content, is_ros1=True)


def mcap_records(path: Path) -> Iterator[Record]:
    types, channels = {}, {}
    with path.open("rb") as file:
        for one in StreamReader(file, validate_crcs=True, record_size_limit=LARGEST_CHUNK).records:
            if isinstance(one, Schema):
                types[one.id] = one.name if "/msg/" in one.name else one.name.replace("/", "/msg/")
            elif isinstance(one, Channel):
                channels[one.id] = one
            elif isinstance(one, Message):
                channel = channels[one.channel_id]
                kind, is_ros1 = types.get(channel.schema_id, ""), channel.message_encoding == "ros1"
                yield Record(channel.topic, kind, one.log_time, one.data, is_ros1)


def sqlite_records(path: Path) -> Iterator[Record]:
    # What a killed recorder has left in its write-ahead log is missed if the file is "immutable".
    has_log = path.with_name(f"{path.name}-wal").exists()
    address = f"{path.resolve().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
    with closing(sqlite3.connect(address, uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # or a file that is too short is refused
        topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        query = (
            "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id LIMIT 1"
        )
        last = -1
        # Row by row, since the cursor reads ahead and would fail one message early.
        while row := database.execute(query, [last]).fetchone():
            last, topic, received, content = row
            yield Record(topics[topic][0], topics[topic][1], received, content, is_ros1=False)


def _ros1_entries(
    file: IO[bytes], in_chunk: bool = False
) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
    while start := file.read(4):
        header = _fields(_exactly(file, int.from_bytes(start, "little")))
        length = int.from_bytes(_exactly(file, 4), "little")
        if header[b"op"] != CHUNK or in_chunk:
            yield header, _exactly(file, length)
        elif header[b"compression"] != b"none":  # otherwise its entries simply follow
            unpacker = (
                bz2.BZ2Decompressor()
                if header[b"compression"] == b"bz2"
                else lz4.frame.LZ4FrameDecompressor()
            )
            # The chunk that was being written has no length yet.
            packed = file.read(min(length or LARGEST_MESSAGE, LARGEST_CHUNK))
            yield from _ros1_entries(io.BytesIO(unpacker.decompress(packed, LARGEST_CHUNK)), True)


def _exactly(file: IO[bytes], length: int) -> bytes:
    content = file.read(length) if length <= LARGEST_CHUNK else b""
    if len(content) < length:
        raise EOFError("it ends inside a record")
    return content


def _fields(content: bytes) -> dict[bytes, bytes]:
    fields, rest = {}, io.BytesIO(content)
    while start := rest.read(4):
        name, _, value = _exactly(rest, int.from_bytes(start, "little")).partition(b"=")
        fields[name] = value
    return fields
