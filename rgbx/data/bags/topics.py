"""A bag's image topics, and the two that are meant."""

from array import array
from dataclasses import dataclass, field

import numpy as np

from rgbx.base.errors import RgbxError, suggest
from rgbx.base.progress import progress
from rgbx.data.bags.bag import Bag, Restart
from rgbx.data.bags.images import ImageMessage, parse
from rgbx.frames.pairing.roles import Roles

TRANSPORTS = ("/compressed", "/compressedDepth")


@dataclass
class Topic:
    name: str
    positions: array = field(default_factory=lambda: array("q"))
    """Of the messages that can be parsed, among all of the topic's."""
    stamps: array = field(default_factory=lambda: array("q"))
    messages: int = 0
    unstamped: int = 0
    arrivals: tuple[int, int] = (0, 0)
    """Of the first and the last."""
    encoding: str = ""
    is_grey: bool | None = None
    """None if its first image cannot be read."""
    is_deep: bool = False
    description: str = ""

    def look_at(self, image: ImageMessage) -> None:
        self.encoding = image.encoding
        try:
            pixels = image.pixels()
        except RgbxError as error:
            self.description = str(error)
            return
        self.is_grey, self.is_deep = pixels.ndim == 2, pixels.dtype != np.uint8
        self.description = f"{pixels.shape[0]}x{pixels.shape[1]} {image.encoding[:60]}"

    @property
    def role(self) -> str | None:
        """By its name or else its format. `x` is thermal or depth."""
        # In `aligned_depth_to_color`, the camera comes first.
        named = Roles().of_word(self.name.partition("_to_")[0])
        if "compresseddepth" in self.encoding:
            return "depth"
        if named in ("thermal", "depth", "label"):
            return named
        if self.is_grey is None:
            return None
        if self.is_grey and self.is_deep:
            return "x"
        return "rgb" if named == "rgb" or not self.is_grey else None


def scan(bag: Bag) -> dict[str, Topic]:
    """One pass for the stamps."""
    topics: dict[str, Topic] = {}
    try:
        for record in progress(bag.records(), 0, "stamps", "image"):
            topic = topics.get(record.topic) or topics.setdefault(record.topic, Topic(record.topic))
            topic.messages += 1
            try:
                image = parse(record)
            except RgbxError as error:
                topic.description = topic.description or str(error)
                continue
            if topic.is_grey is None:
                topic.look_at(image)
            topic.positions.append(topic.messages - 1)
            topic.stamps.append(image.stamp or record.received)
            topic.arrivals = topic.arrivals[0] or record.received, record.received
            topic.unstamped += not image.stamp
    except Restart:
        return scan(bag)
    return topics


def choose(topics: dict[str, Topic], rgb: str | None, x: str | None) -> tuple[Topic, Topic]:
    if not topics:
        raise RgbxError("holds no images.")
    given = [_named(topics, name) if name else None for name in (rgb, x)]
    # A raw topic stands for its compressed copies.
    free = [
        topic
        for topic in topics.values()
        if topic not in given
        and not any(topic.name == name + end for name in topics for end in TRANSPORTS)
    ]
    colours = [topic for topic in free if topic.role == "rgb"]
    seconds = [t for t in free if t.role in ("thermal", "depth", "x") and t.is_grey is not False]
    seconds = seconds or [topic for topic in free if topic.role in ("thermal", "depth")]
    if len(free) == 1 and (given[0] or given[1]):
        colours = seconds = free
    for position, (fitting, option) in enumerate(((colours, "--rgb"), (seconds, "--x"))):
        if not given[position] and len(fitting) != 1:
            raise RgbxError(
                f"does not tell which topic is meant. Give it with {option}.\n{listing(topics)}"
            )
        given[position] = given[position] or fitting[0]
    first, second = given
    assert first and second
    if first is second:
        raise RgbxError(f"would give {first.name} for both images. Give two topics.")
    for topic in (first, second):
        if topic.is_grey is None:
            raise RgbxError(f"has no image to read in {topic.name}: each {topic.description}")
    return first, second


def listing(topics: dict[str, Topic]) -> str:
    lines = (f"  {one.name}: {one.messages} images, {one.description}" for one in topics.values())
    return "\n".join(sorted(lines))


def _named(topics: dict[str, Topic], name: str) -> Topic:
    for topic in topics.values():
        if topic.name.strip("/") == name.strip("/"):
            return topic
    raise RgbxError(f"has no image topic {name}. {suggest(name, topics)}\n{listing(topics)}")
