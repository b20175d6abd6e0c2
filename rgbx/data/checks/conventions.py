"""A recording whose labels number the classes otherwise than the rest."""

from collections import Counter
from collections.abc import Iterator

from rgbx.base.errors import Problem
from rgbx.data.readers.raw import RawFrame
from rgbx.data.splits.recordings import recording_title

LEAST_FRAMES = 3


class BackgroundCheck:
    """Shifted by one, or with 255 for the background, labels have no background at all."""

    def __init__(self) -> None:
        self.empty_frames = 0
        self._shares: dict[str, float] = {}
        self._frames: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def add(self, raw: RawFrame, share: float) -> None:
        """`share` is the background's, of the frame's pixels."""
        title = recording_title(raw.name)
        self.empty_frames += share == 1
        self._shares[title] = self._shares.get(title, 0) + share
        self._frames[title] += 1
        self._first.setdefault(title, raw.label.name)

    def problems(self, accepted: list[str]) -> Iterator[Problem]:
        usual_frames = sum(self._frames[title] for title, share in self._shares.items() if share)
        if 2 * sum(self._shares.values()) <= usual_frames or not usual_frames:
            return
        for title, share in self._shares.items():
            if not share and self._frames[title] >= LEAST_FRAMES and title not in accepted:
                yield Problem(
                    self._first[title],
                    f"starts the recording {title!r}, whose labels have no background, while it "
                    "covers most of the others. If they are numbered otherwise, put a class table "
                    "in their folder and one in the others'. If they are right, name the "
                    "recording in data.without_background.",
                )
