"""`rgbx extract` beside a plain rosbags loop: python -m benchmarks.extract MFNET [--gigabytes 5]

The bags repeat MFNet's frames as raw images, with thermal widened to 16 noisy bits. Each side runs
as a process of its own, start-up included.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from rgbx.base.parallel import processor
from rgbx.base.tables import as_markdown
from rgbx.data.bags.records import RAW

PAIR_BYTES = 480 * 640 * 5
PLAIN = """
import sys, cv2, numpy as np
from pathlib import Path
from rosbags.highlevel import AnyReader

out = Path(sys.argv[2])
out.mkdir()
with AnyReader([Path(sys.argv[1])]) as reader:
    for connection, _, content in reader.messages():
        message = reader.deserialize(content, connection.msgtype)
        if message.encoding == "rgb8":
            image = cv2.cvtColor(message.data.reshape(message.height, -1, 3), cv2.COLOR_RGB2BGR)
        else:
            image = message.data.view(np.uint16).reshape(message.height, -1)
        stamp = message.header.stamp
        cv2.imwrite(f"{out}{connection.topic}_{stamp.sec}_{stamp.nanosec:09d}.png", image)
"""
OURS = "import sys; from pipeline.cli import main; sys.exit(main())"


def write_bag(path: Path, container: str, mfnet: Path, pairs: int) -> None:
    is_ros1, random = container == "ROS 1", np.random.default_rng(0)
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    serialise = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    frames = []
    for file in sorted(mfnet.glob("images/*"))[:50]:
        pixels = np.asarray(Image.open(file))
        counts = (
            7000
            + 8 * pixels[..., 3].astype(np.uint16)
            + random.integers(8, size=(480, 640), dtype=np.uint16)
        )
        frames.append({"/rgb": (pixels[..., :3].copy(), "rgb8"), "/thermal": (counts, "mono16")})
    plugin = rosbag2.StoragePlugin.MCAP if "MCAP" in container else rosbag2.StoragePlugin.SQLITE3
    writer: Any = (
        rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin)
    )
    if "zstd" in container:
        writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
    types: Any = store.types
    with writer:
        connections = {one: writer.add_connection(one, RAW, typestore=store) for one in frames[0]}
        for number, frame in enumerate(islice(cycle(frames), pairs)):
            stamp = types["builtin_interfaces/msg/Time"](
                1_700_000_000 + number // 25, number % 25 * 40_000_000
            )
            header = types["std_msgs/msg/Header"](*[number] * is_ros1, stamp, "camera")
            for topic, (image, encoding) in frame.items():
                content = image.view(np.uint8).ravel()
                message = types[RAW](header, 480, 640, encoding, 0, len(content) // 480, content)
                writer.write(connections[topic], number, serialise(message, RAW))


def measured(script: str, *arguments: object) -> tuple[float, int]:
    """Seconds, and peak megabytes."""
    os.sync()
    start = time.perf_counter()
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))\n"
    output = subprocess.check_output([sys.executable, "-c", report + script, *map(str, arguments)])
    return time.perf_counter() - start, int(output.split(b"VmHWM:")[1].split()[0]) // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mfnet", type=Path)
    parser.add_argument("--gigabytes", type=float, default=5)
    options = parser.parse_args()
    rows = [["Bag", "Pairs", "rgbx, s", "Plain, s", "Ratio", "rgbx, peak MB"]]
    tenth = options.gigabytes / 10
    for container, size in (
        ("ROS 1", tenth),
        ("SQLite", tenth),
        ("MCAP", tenth),
        ("MCAP with zstd", tenth),
        ("MCAP", options.gigabytes),
    ):
        with tempfile.TemporaryDirectory() as folder:
            bag, out = Path(folder, "a.bag" if container == "ROS 1" else "a"), Path(folder, "out")
            pairs = round(size * 1e9 / PAIR_BYTES)
            write_bag(bag, container, options.mfnet, pairs)
            ours, memory = measured(OURS, "extract", bag, "--out", out)
            shutil.rmtree(out)
            plain, _ = measured(PLAIN, bag, out)
        figures = [f"{ours:.1f}", f"{plain:.1f}", f"{plain / ours:.1f}x", str(memory)]
        rows.append([f"{container}, {size:g} GB", f"{pairs:,}", *figures])
    print(processor(), as_markdown(rows), sep="\n\n")


if __name__ == "__main__":
    main()
