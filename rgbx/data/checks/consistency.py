"""Problems that show only when frames are compared with each other."""

from collections import defaultdict
from collections.abc import Iterator

from rgbx.base.errors import Problem
from rgbx.data.checks.frame import CheckedFrame
from rgbx.data.checks.palettes import Palettes
from rgbx.data.readers.raw import RawFrame


class ConsistencyCheck:
    def __init__(self) -> None:
        self._seen: dict[str, dict[bytes, RawFrame]] = defaultdict(dict)
        self.palettes = Palettes()

    def add(self, split: str, raw: RawFrame, frame: CheckedFrame) -> Iterator[Problem]:
        """Yield where a frame clashes with an earlier one."""
        self._seen[split].setdefault(frame.inputs_digest, raw)
        for other_split, frames in self._seen.items():
            if other_split != split and (first := frames.get(frame.inputs_digest)):
                twin = "" if first.rgb.name == raw.rgb.name else f" as {first.rgb.name}"
                fault = f"is in {split}, and also in {other_split}{twin}."
                cure = f"Keep it in one split, or put {raw.name!r} in data.exclude."
                yield Problem(raw.rgb.name, f"{fault} {cure}")
        yield from self.palettes.add(raw.label.name, frame.palette)
