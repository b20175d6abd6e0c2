"""`rgbx extract`: a bag's pairs as files. One pass reads the stamps, and a second writes."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rgbx.base.atomic import replacing_file
from rgbx.base.errors import RgbxError, some_of
from rgbx.base.parallel import ordered_map
from rgbx.base.progress import progress
from rgbx.data.bags.bag import Bag
from rgbx.data.bags.images import parse
from rgbx.data.bags.records import Record
from rgbx.data.bags.topics import Topic, choose, scan
from rgbx.frames.opening import naming_file
from rgbx.frames.pairing.by_time import SECOND, pair_by_time, period

LONGEST_DELAY = SECOND // 2
"""Between a camera and the recorder."""


@dataclass
class Extraction:
    bag: Path
    out: Path
    rgb: str | None = None
    x: str | None = None
    x_kind: str | None = None
    every: float | None = None
    max_offset: float | None = None
    x_ahead: float | None = None
    """How many seconds the second camera's clock is ahead."""
    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """What is lost."""

    def run(self) -> int:
        """Return how many pairs were written."""
        if self.out.exists() and not self.out.is_dir():
            raise RgbxError(f"{self.out} is a file. Give a folder for --out.")
        with Bag(self.bag) as bag:
            topics = scan(bag)
            self.faults += [
                f"{file} is cut short or damaged ({reason}). Only what is whole was read."
                for file, reason in bag.faults.items()
            ]
            with naming_file(
                f"{bag.path}{', which is cut short or damaged,' if bag.faults else ''}"
            ):
                rgb, x = choose(topics, self.rgb, self.x)
                folders = {rgb.name: self.out / "rgb", x.name: self.out / self._kind(x)}
            self.notes += [
                f"{folder.name}: {name}, {topics[name].description}"
                for name, folder in folders.items()
            ]
            stems = self._stems(bag.path, rgb, x)
            for folder in folders.values():
                folder.mkdir(parents=True, exist_ok=True)
            return self._write(bag, folders, stems)

    def _kind(self, x: Topic) -> str:
        if kind := self.x_kind or (x.role if x.role in ("thermal", "depth") else None):
            return kind
        raise RgbxError(
            f"does not tell whether {x.name} is thermal or depth. Give it with --x-kind."
        )

    def _stems(self, bag: Path, rgb: Topic, x: Topic) -> dict[tuple[str, int], str]:
        """The file name of each wanted message, by its topic and position."""
        if self.x_ahead is None:
            _check_one_clock(rgb, x)
        ahead = round((self.x_ahead or 0) * SECOND)
        pairing = pair_by_time(rgb.stamps, [time - ahead for time in x.stamps], self.max_offset)
        if not pairing.partners:
            raise pairing.failure("--max-offset")
        self.notes.append(pairing.report())
        for topic in (rgb, x):
            if topic.unstamped:
                self.notes.append(
                    f"{topic.unstamped} images of {topic.name} have no stamp, "
                    "and go by the time of their arrival."
                )
            if lost := topic.messages - len(topic.stamps):
                self.faults.append(f"{lost} messages of {topic.name} are damaged, or too large.")
        title = re.sub(r"\.(bag|mcap|db3).*", "", bag.resolve().name)
        prefix = re.sub(r"[^\w-]+", "-", title)[:80] or "bag"
        stems = {}
        for position in self._thinned(sorted(pairing.partners, key=rgb.stamps.__getitem__), rgb):
            seconds, nanoseconds = divmod(rgb.stamps[position], SECOND)
            stem = f"{prefix}_{seconds:010d}_{nanoseconds:09d}"
            stems[rgb.name, rgb.positions[position]] = stem
            stems[x.name, x.positions[pairing.partners[position]]] = stem
        return stems

    def _thinned(self, positions: list[int], rgb: Topic) -> Iterator[int]:
        """A frame that jitter has made a little early still counts."""
        step = round((self.every or 0) * SECOND)
        slack, due = min(period(rgb.stamps) or 0, step) // 4, None
        for position in positions:
            if due is None or rgb.stamps[position] >= due - slack:
                due = rgb.stamps[position] + step
                yield position

    def _write(self, bag: Bag, folders: dict[str, Path], stems: dict[tuple[str, int], str]) -> int:
        def wanted() -> Iterator[tuple[Record, str]]:
            counts: Counter[str] = Counter()
            for record in bag.records(folders):
                if stem := stems.get((record.topic, counts[record.topic])):
                    yield record, stem
                counts[record.topic] += 1

        def write(item: tuple[Record, str]) -> tuple[str, Path | str]:
            record, stem = item
            try:
                suffix, content = parse(record).file()
            except RgbxError as error:
                return stem, f"{stem} of {record.topic} {error}"
            return stem, _write_new(folders[record.topic] / f"{stem}{suffix}", content)

        pairs, failures = 0, list[str]()
        waiting: dict[str, Path | str] = {}
        for stem, outcome in progress(ordered_map(write, wanted()), len(stems), "extract", "image"):
            if stem not in waiting:
                waiting[stem] = outcome
                continue
            both = waiting.pop(stem), outcome
            failed = [one for one in both if isinstance(one, str)]
            for half in both if failed else ():
                if isinstance(half, Path):
                    half.unlink()
            pairs += not failed
            failures += failed[:1]
        if failures:
            self.faults.append(f"{len(failures)} pairs are left out: {some_of(failures, 3)}")
        return pairs


def _check_one_clock(rgb: Topic, x: Topic) -> None:
    """Topics that arrive together, with stamps that begin and end apart, would pair wrongly."""
    stamped = np.array([x.stamps[end] - rgb.stamps[end] for end in (0, -1)])
    beyond = stamped - np.subtract(x.arrivals, rgb.arrivals)
    apart = np.minimum(np.abs(stamped), np.abs(beyond)).min() > LONGEST_DELAY
    if apart and np.ptp(beyond) < LONGEST_DELAY:
        raise RgbxError(
            f"The stamps of {x.name} are {beyond.mean() / SECOND:+.3f} s ahead of those of "
            f"{rgb.name}, going by their arrival. Give the difference of their clocks with "
            "--x-ahead, or 0 if the stamps are right."
        )


def _write_new(path: Path, content: bytes) -> Path:
    """An equal file is left alone, so the command can be repeated."""
    if not path.exists():
        with replacing_file(path) as partial:
            partial.write_bytes(content)
    elif path.read_bytes() != content:
        raise RgbxError(f"{path} exists with other content, and stays. Give another --out.")
    return path
