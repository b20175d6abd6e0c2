"""Reading YAML, and editing it so that its comments and layout stay."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedSeq

from rgbx.base.atomic import write_whole
from rgbx.base.errors import RgbxError


def load_yaml(text: str, source: object) -> Any:
    try:
        return YAML(typ="safe").load(text)
    except YAMLError as error:
        raise RgbxError(f"{source} is not valid YAML: {error}") from None


def for_editing(text: str) -> Any:
    """A document that keeps its comments and layout through `as_yaml`."""
    yaml = YAML()
    yaml.preserve_quotes = True
    return yaml.load(text.replace("\r\n", "\n"))


def as_yaml(document: object, indent_lists: bool = False) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 100
    if indent_lists:
        yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda r, _: r.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.dump(document, text)
    return text.getvalue()


def inline(value: Any) -> Any:
    """A list that is written on one line."""
    if not isinstance(value, list):
        return value
    sequence = CommentedSeq(value)
    sequence.fa.set_flow_style()
    return sequence


def rewrite(path: Path, text: str) -> None:
    """With the line ends that the file has."""
    write_whole(path, text.replace("\n", "\r\n") if b"\r\n" in path.read_bytes() else text)
