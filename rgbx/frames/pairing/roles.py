"""The words by which names and paths tell a file's role."""

import posixpath
import re
from collections.abc import Mapping

from rgbx.frames.sensor import Kind

RGB_WORDS = "rgb|colou?r|visible|vis?"
X_WORDS: dict[Kind, str] = {
    "thermal": "thermal|ir|infrared|lwir|tir",
    "depth": "depths?",
    "hha": "hha",
}
LABEL_WORDS = "labels?|masks?|annotations?|segmentation(?:class(?:png)?)?|seg|gt"
PLAIN_WORDS = "images?|imgs?|jpegimages"
"""They mean RGB only where no word says otherwise."""
ABBREVIATIONS = {"rgb": "eo", "thermal": "therm|th|boson|lepton", "label": "labelids|lbl"}
LETTERS = {"rgb": "[vwrc]", "thermal": "[ti]", "depth": "d", "label": "[lm]"}
"""They count at either end of a name, as in 00001i and d-0001, and after a drone's counter."""

_ROBOFLOW = re.compile(r"(?:_(?:png|jpe?g|tiff?|bmp|webp))?\.rf\.[0-9a-z]{20,32}", re.IGNORECASE)
_INCIDENTAL = re.compile(r"(?<=dji_)[0-9]{14}_(?=[0-9]{4})|^[0-9a-f]{8}(?<![0-9]{8})-")
"""A drone's two clocks can differ by a second, and Label Studio puts a hash before each upload."""
_PADDED = re.compile(r"^([^0-9]*)0+(?=[0-9]+[^0-9]*$)")
_SEPARATORS = re.compile(r"[-_. ]+")


def as_uploaded(name: str) -> str:
    """Without what Roboflow appends."""
    return _ROBOFLOW.sub("", name) if ".rf." in name else name


class Roles:
    """A role is `rgb`, `label`, a kind of second image, or `x` if the kind is open."""

    def __init__(self, own_words: Mapping[str, str] = {}) -> None:
        words = {role: [re.escape(word)] for role, word in own_words.items()}
        for known in ({"label": LABEL_WORDS, "rgb": RGB_WORDS}, X_WORDS, ABBREVIATIONS):
            for role, pattern in known.items():
                words.setdefault(role, []).append(pattern)
        self._words = {role: _whole("|".join(patterns)) for role, patterns in words.items()}
        self._letters = {role: re.compile(_at_an_end(one), re.I) for role, one in LETTERS.items()}
        self._any_word = _whole(
            "|".join([*(p for own in words.values() for p in own), PLAIN_WORDS])
        )
        letters = _at_an_end("|".join(LETTERS.values()))
        self._any_mark = re.compile(f"{self._any_word.pattern}|{letters}", re.IGNORECASE)

    def of_word(self, text: str) -> str | None:
        """A label's word wins, as in `thermal_masks`. Of two cameras' words, the last."""
        found = {
            role: match.start()
            for role, pattern in self._words.items()
            for match in pattern.finditer(text)
        }
        return "label" if "label" in found else max(found, key=found.__getitem__, default=None)

    def of_letter(self, stem: str) -> str | None:
        return next((role for role, pattern in self._letters.items() if pattern.search(stem)), None)

    def without_words(self, folder: str) -> str:
        """`day_rgb/images` gives `day`."""
        parts = (self._any_word.sub("", part).strip("-_. ") for part in folder.split("/"))
        return "/".join(part for part in parts if part)

    def spellings(self, key: str) -> list[str]:
        """What a key may have in common with its partners, the most literal first."""
        folder, stem = posixpath.split(key.lower())
        marks = self._any_mark.finditer(stem)
        stems = [stem, *(f"{stem[: mark.start()]}_{stem[mark.end() :]}" for mark in marks)]
        stems.append(self._any_word.sub("_", stem))
        stems.append(self._any_mark.sub("_", stem))
        stems.append(_INCIDENTAL.sub("", stems[-1]))
        stems.append(_PADDED.sub(r"\1", stems[-1]))
        plain = (_SEPARATORS.sub("_", one).strip("_") for one in dict.fromkeys(stems))
        return [f"{folder}/{one}" if folder else one for one in dict.fromkeys(plain) if one]


def _whole(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{words})(?![a-z])", re.IGNORECASE)


def _at_an_end(letters: str) -> str:
    first, last = rf"^(?:{letters})(?=[-_. ]?[0-9])", rf"(?<=[-_. 0-9])(?:{letters})$"
    return rf"{first}|{last}|(?<=[0-9]{{4}}_)(?:{letters})(?=_)"
