"""Working out the settings of a user's own data, for them to look over."""

from pathlib import Path
from typing import Any

from rgbx.base.errors import DataError
from rgbx.data.detection.classes import counted_from_zero, detect_classes
from rgbx.data.detection.sensor import detect_sensor
from rgbx.data.readers.catalogue import no_labels, read_dataset
from rgbx.data.readers.raw import RawData
from rgbx.data.settings import DataSettings
from rgbx.data.splits.hold_out import default_grouping


def detect_settings(path: Path, given: DataSettings) -> dict[str, Any]:
    """What `given` leaves open. Of a public data set, only how this copy counts the classes."""
    data = read_dataset(path, given)
    if not given.known and not data.splits:
        raise DataError(data.problems or [no_labels(path, data)])
    found = counted_from_zero(data, given) if given.known else _of_own_data(data, given)
    # The ids that were given may have gained the background's.
    return {
        key: value
        for key, value in found.items()
        if key == "label_ids" or key not in given.model_fields_set or getattr(given, key) is None
    }


def _of_own_data(data: RawData, given: DataSettings) -> dict[str, Any]:
    sensor = detect_sensor(data, given)
    found: dict[str, Any] = {f"{role}_folder": name for role, name in data.folders.items()}
    if found.get("rgb_folder") == found.get("x_folder"):
        found = {}
    found["x_kind"] = sensor.kind
    if sensor.stored_unit:
        found["x_unit"] = sensor.stored_unit
    found |= {"zero_is_missing": sensor.zero_is_missing, "homography": None}
    if not (given.classes and (given.label_ids or given.colours)):
        found |= detect_classes(data, given)
    if data.held_out:
        frames = [f for split in ("train", *data.held_out) for f in data.splits[split]]
        found["split_by"] = default_grouping(frames, given)
        found |= {"val_fraction": given.val_fraction, "test_fraction": given.test_fraction}
    return found
