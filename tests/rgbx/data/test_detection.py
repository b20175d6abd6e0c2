import shutil

import cv2
import numpy as np
import pytest

from rgbx import RgbxError
from tests.raw import pixels, prepared, save, settings_for, write_own


def relabel(root, table):
    for name in "abc":
        save(root / f"labels/{name}.png", np.array(table, np.uint8)[pixels(name)[2]])
    return root


@pytest.mark.parametrize(
    ("folder", "dtype", "expected"),
    [
        ("thermal", np.uint8, ("thermal", None, False)),
        ("IR", np.uint16, ("thermal", None, True)),
        ("depth", np.uint16, ("depth", "mm", True)),
        ("aligned_depth", np.float32, ("depth", "m", True)),
        ("depth", np.uint8, ("depth", None, True)),
    ],
)
def test_the_second_sensor(tmp_path, folder, dtype, expected):
    found = settings_for(write_own(tmp_path / "depth", x_folder=folder, x_dtype=dtype))
    assert (found.x_kind, found.x_unit, found.zero_is_missing) == expected


@pytest.mark.parametrize(
    ("values", "ids", "ignore", "background"),
    [
        ([0, 1, 7, 255], [0, 1, 7], [255], "background"),
        ([0, 0, 255, 255], [0, 255], [], "background"),
        ([0, 85, 170, 255], [0, 85, 170, 255], [], "background"),
        ([1, 2, 3, 3], [1, 2, 3], [], None),
    ],
)
def test_label_values(tmp_path, values, ids, ignore, background):
    found = settings_for(relabel(write_own(tmp_path / "set"), values))
    assert (found.label_ids, found.ignore, found.background) == (ids, ignore, background)


def test_colour_coded_labels(tmp_path):
    colours = [[0, 0, 0], [0, 0, 200], [9, 9, 9], [200, 0, 0]]
    manifest, frames = prepared(relabel(write_own(tmp_path / "set"), colours))
    assert manifest.labels.colours == colours
    np.testing.assert_array_equal(frames["train"]["a"].label, pixels("a")[2])


def test_names_come_from_a_class_list(tmp_path):
    root = write_own(tmp_path / "set")
    (root / "classes.txt").write_bytes("\ufeffground\r\ncône\r\ncar\r\nbus\r\nrare\r\n".encode())
    found = settings_for(root)
    assert (found.classes, found.label_ids) == (
        ["ground", "cône", "car", "bus", "rare"],
        [0, 1, 2, 3, 4],
    )


def test_recordings_in_folders_of_their_own(tmp_path):
    write_own(tmp_path / "set" / "monday", "abc")
    write_own(tmp_path / "set" / "tuesday", "d")
    _, frames = prepared(tmp_path / "set", val_fraction=0.25)
    assert [list(split) for split in frames.values()] == [
        ["monday/a", "monday/b", "monday/c"],
        ["tuesday/d"],
    ]


def test_what_is_ambiguous_is_asked_for(tmp_path):
    def asks(root, setting, **answer):
        with pytest.raises(RgbxError, match=f"data.{setting}"):
            prepared(root)
        assert prepared(root, **answer)[0].splits["train"].frames == 3

    asks(write_own(tmp_path / "a", x_folder="modal"), "x_kind", x_kind="depth")
    asks(write_own(tmp_path / "b", x_folder="cam2"), "x_folder", x_folder="cam2", x_kind="thermal")
    both = write_own(tmp_path / "c")
    shutil.copytree(both / "thermal", both / "depth")
    asks(both, "x_folder", x_folder="depth")
    centimetres = write_own(tmp_path / "d", x_folder="depth", x_dtype=np.float32)
    for file in centimetres.glob("depth/*"):
        np.save(file, 100 * np.load(file))
    asks(centimetres, "x_unit", x_unit="cm")
    short = write_own(tmp_path / "e")
    (short / "classes.txt").write_text("x\ny\nz")
    asks(short, "label_ids", label_ids=[1, 2, 3], ignore=[0])


@pytest.mark.parametrize(("dtype", "unit"), [(np.float32, "mm"), (np.uint16, "m")])
def test_an_impossible_unit_is_refused(tmp_path, dtype, unit):
    root = write_own(tmp_path / "set", x_folder="depth", x_dtype=dtype)
    with pytest.raises(RgbxError, match=f"if read in {unit}. Correct data.x_unit"):
        prepared(root, x_unit=unit)


@pytest.mark.parametrize(
    "text",
    [
        "__ignore__\nw\nx\ny\nz",
        "0 w\n2 y\n1 x\n3 z",
        "z: 3\ny: 2\nx: 1\nw: 0",
        "0,w\n1,x\n2,y\n3,z",
    ],
)
def test_forms_of_a_class_list(tmp_path, text):
    root = write_own(tmp_path / "set")
    (root / "classes.txt").write_text(text)
    found = settings_for(root)
    assert (found.classes, found.label_ids) == (list("wxyz"), [0, 1, 2, 3])


def test_labels_that_cannot_be_classes_say_why(tmp_path):
    root = write_own(tmp_path / "set", "a")
    disc = cv2.circle(np.zeros((99, 99), np.uint8), (50, 50), 30, 255, -1, cv2.LINE_AA)
    for label, reason in ((disc, "only along edges"), (np.full((18, 24), -2), "holds -2")):
        for old in root.glob("labels/*"):
            old.unlink()
        save(root / "labels/a.npy", label)
        with pytest.raises(RgbxError, match=reason):
            settings_for(root)
