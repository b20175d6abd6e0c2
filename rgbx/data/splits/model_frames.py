"""What a model records of its frames."""

from collections.abc import Mapping, Sequence
from typing import Self

from rgbx.base.schema import Schema
from rgbx.data.manifest import SPLITS


class ModelFrames(Schema):
    """The frames of a model and of all that it started from: ids, with spaces between them."""

    train: str = ""
    val: str = ""
    test: str = ""
    recordings: dict[str, str] = {}
    """As `whole_recordings` gives them."""
    complete: bool = True
    """False if it descends from a model whose frames are unknown."""

    @property
    def seen(self) -> set[str]:
        return set(self.train.split())

    def splits(self) -> dict[str, str]:
        """By id."""
        return {identity: split for split in SPLITS for identity in getattr(self, split).split()}

    def followed_by(
        self, ids: Mapping[str, Sequence[str]], recordings: Mapping[str, str] = {}
    ) -> Self:
        """After a further training, on these splits. A frame that was trained on stays seen."""
        splits = self.splits() | {one: split for split in ids for one in ids[split]}
        splits |= dict.fromkeys([*self.seen, *ids["train"]], "train")
        by_split = {
            split: " ".join(sorted(one for one in splits if splits[one] == split))
            for split in SPLITS
        }
        trained_on = {one: split for one, split in self.recordings.items() if split == "train"}
        known = self.recordings | dict(recordings) | trained_on
        return self.model_copy(update={**by_split, "recordings": known})
