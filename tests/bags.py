"""Small ROS bags."""

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

START = 1_700_000_000 * 10**9
CONTAINERS = ("ros1", "ros1 lz4", "ros1 bz2", "sqlite", "mcap", "mcap zstd")


def raw(pixels, encoding, padding=0, big_endian=False):
    stored = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(stored.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    return {
        "height": len(pixels),
        "width": pixels.shape[1],
        "encoding": encoding,
        "is_bigendian": int(big_endian),
        "step": rows.shape[1],
        "data": rows.ravel(),
    }


def compressed(content, form):
    return {"format": form, "data": np.frombuffer(content, np.uint8)}


def write_bag(path, messages, container="ros1"):
    """Each message is a topic, a stamp in ms after START, and fields. They arrive as listed."""
    is_ros1 = container.startswith("ros1")
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    types, connections = store.types, {}
    with _writer(path, container) as writer:
        for arrival, (topic, milliseconds, fields) in enumerate(messages):
            kind = "sensor_msgs/msg/" + ("CompressedImage" if "format" in fields else "Image")
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            time = types["builtin_interfaces/msg/Time"](
                *divmod(START + round(milliseconds * 10**6), 10**9)
            )
            header = types["std_msgs/msg/Header"](
                stamp=time, frame_id="camera", **({"seq": arrival} if is_ros1 else {})
            )
            serialise = store.serialize_ros1 if is_ros1 else store.serialize_cdr
            content = serialise(types[kind](header=header, **fields), kind)
            writer.write(connections[topic], START + arrival * 10**6, content)
    return path


def _writer(path, container):
    kind, _, compression = container.upper().partition(" ")
    if kind == "ROS1":
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
        return writer
    plugin = rosbag2.StoragePlugin.MCAP if kind == "MCAP" else rosbag2.StoragePlugin.SQLITE3
    writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
    if compression:
        writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
    return writer
