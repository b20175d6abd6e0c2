"""Putting an export in a user's folder, where an earlier one may lie."""

from contextlib import suppress
from pathlib import Path

from rgbx.base.errors import RgbxError
from rgbx.base.overwriting import check_replaceable
from rgbx.export.settings import FILES, RECORD_FILE, ExportRecord
from rgbx.inference.exported import MODEL_KEY

NAMES = (*FILES.values(), RECORD_FILE)


def check_free(out: Path, overwrite: bool) -> None:
    check_replaceable(out, [out / name for name in NAMES], overwrite, _is_ours)


def place(written: Path, out: Path, record: ExportRecord) -> None:
    """The earlier export goes whole, since it may be another model's, or else stays whole."""
    for precision, outcome in record.outcomes.items():
        if outcome.refused and (out / FILES[precision]).exists():
            raise RgbxError(
                f"The new {FILES[precision]} is refused: {outcome.refused} "
                f"So the export in {out} stays as it was."
            )
    (out / RECORD_FILE).unlink(missing_ok=True)  # it goes first and comes last
    for name in NAMES:
        if (written / name).exists():
            (written / name).replace(out / name)
        else:
            (out / name).unlink(missing_ok=True)


def _is_ours(path: Path) -> bool:
    """By the description and not the seal, so that a damaged file can be exported again."""
    with suppress(RgbxError, OSError):
        if path.name == RECORD_FILE:
            return bool(ExportRecord.read(path))
        return MODEL_KEY.encode() in path.read_bytes()
    return False
