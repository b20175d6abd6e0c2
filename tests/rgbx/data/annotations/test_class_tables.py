import re

import cv2
import numpy as np
import pytest

from rgbx import RgbxError
from rgbx.data.annotations.class_tables import read_class_table
from rgbx.frames.files import File
from tests.raw import prepared, problems, save, scene, settings_for, write_scenes

NAMES = ["background", "road sign", "car"]
COLOURS = [[0, 0, 0], [250, 50, 83], [0, 0, 255]]


def relabelled(root, table, change=np.copy):
    write_scenes(root)
    for number in range(4):
        save(root / f"labels/{number}.png", change(np.array(table, np.uint8)[scene(number)[2]]))
    return root


@pytest.mark.parametrize(
    ("name", "text", "has_ids", "has_colours"),
    [
        ("a.txt", "# mine\nbackground\nroad sign  # rare\n\ncar\n", False, False),
        ("a.txt", "name\nbackground\nroad sign\ncar", False, False),
        ("a.txt", "id name\n0 background\n2 car\n1 road sign", True, False),
        ("a.txt", "background 0\nroad sign 1\ncar 2", True, False),
        ("a.txt", "0. background\n1) road sign\n2 - car", True, False),
        ("a.csv", "Pixel Value, Class\n0, background\n1, road sign\n2, car", True, False),
        (
            "a.csv",
            'Rig 2;;\nNote;Name;ID\n"a; b";background;0\n;road sign;1.0\n;car;2\n;;',
            True,
            False,
        ),
        (
            "a.txt",
            "| id | name |\n|--|--|\n| 0 | background |\n| 1 | road sign |\n| 2 | car |",
            True,
            False,
        ),
        (
            "a.txt",
            "# label:color\nbackground:0,0,0::\nroad sign:250,50,83::\ncar:0,0,255::",
            False,
            True,
        ),
        ("a.txt", "0 0 0 background\n250 50 83 road sign\n0 0 255 car", False, True),
        ("a.csv", "name,b,g,r\nbackground,0,0,0\nroad sign,83,50,250\ncar,255,0,0", False, True),
        ("a.csv", "0,background,#000000\n1,road sign,#FA3253\n2,car,#0000ff", True, True),
        ("a.json", '{"0": "background", "2": "car", "1": "road sign"}', True, False),
        (
            "a.json",
            '[{"name": "car", "id": 2}, {"name": "road sign", "id": 1}, '
            '{"name": "background", "id": 0}]',
            True,
            False,
        ),
        ("a.yaml", "nc: 3\nnames: [background, road sign, car]", False, False),
    ],
)
def test_tables_as_people_type_them(tmp_path, name, text, has_ids, has_colours):
    (tmp_path / name).write_text(text)
    table = read_class_table(File(str(tmp_path / name)))
    assert table[1:] == (NAMES, [0, 1, 2] if has_ids else None, COLOURS if has_colours else None)


@pytest.mark.parametrize(
    "text", ["0,a\nb\n2,c", "0 a\nb\n2 c", "id,train_id,name\n7,0,a\n8,1,b", "0,5,a\n1,6,b", ""]
)
def test_an_ambiguous_table_is_refused(tmp_path, text):
    (tmp_path / "classes.txt").write_text(text)
    with pytest.raises(RgbxError, match=r"classes\.txt"):
        read_class_table(File(str(tmp_path / "classes.txt")))


def test_labels_that_count_one_higher_than_their_table(tmp_path):
    root = relabelled(tmp_path / "set", [1, 2, 3, 3])
    (root / "classes.txt").write_text("0 background\n1 person\n2 car\n3 bike")
    with pytest.raises(RgbxError, match=r"one higher, set data\.label_ids to \[1, 2, 3, 4\]"):
        settings_for(root)


def test_numbers_that_belong_to_the_names(tmp_path):
    (tmp_path / "classes.txt").write_text("zone 1\nzone 2")
    assert read_class_table(File(str(tmp_path / "classes.txt")))[1:3] == (
        ["zone 1", "zone 2"],
        None,
    )


def test_a_list_that_may_lack_the_background_asks(tmp_path):
    root = write_scenes(tmp_path / "set")
    (root / "classes.txt").write_text("person\ncar\ndog\nbicycle")
    with pytest.raises(RgbxError, match=r"data\.label_ids"):
        settings_for(root)
    found = settings_for(root, label_ids=[1, 2, 3, 4]).label_scheme()
    assert (found.classes[:2], found.ids) == (["background", "person"], [0, 1, 2, 3, 4])


def test_255_as_the_background_asks(tmp_path):
    root = relabelled(tmp_path / "set", [255, 0, 1, 1])
    with pytest.raises(RgbxError, match=r"255 covers .* data\.ignore"):
        settings_for(root)
    assert settings_for(root, ignore=[]).classes == ["class_0", "class_1", "background"]
    assert settings_for(root, ignore=[255]).background is None
    for text in ("person\ncar", "background\nperson\ncar"):
        (root / "classes.txt").write_text(text)
        found = settings_for(root, ignore=[]).label_scheme()
        assert (found.classes, found.ids) == (["background", "person", "car"], [255, 0, 1])


@pytest.mark.parametrize(
    ("table", "text", "given", "ids"),
    [
        ([255, 1, 2, 2], "background,person,car,bike", {"ignore": []}, [255, 1, 2, 3]),
        ([0, 1, 2, 2], "person\ncar\nbackground", {}, [1, 2, 0]),
    ],
)
def test_the_first_ids_that_are_advised_are_the_right_ones(tmp_path, table, text, given, ids):
    root = relabelled(tmp_path / "set", table)
    (root / "classes.txt").write_text(text)
    with pytest.raises(RgbxError, match=rf"data\.label_ids[^[]*{re.escape(str(ids))}"):
        settings_for(root, **given)
    labels = prepared(root, **given, label_ids=ids)[0].labels
    assert labels.ids[labels.classes.index("person")] == 1


@pytest.mark.parametrize("table", [[1, 2, 3, 4], [255, 1, 2, 3]])
def test_one_recording_that_is_numbered_otherwise(tmp_path, table):
    write_scenes(tmp_path / "set/a", 6)
    relabelled(tmp_path / "set/b", table)
    assert "no background" in problems(tmp_path / "set")["b/labels/0.png"]
    prepared(tmp_path / "set", without_background=["b"])


def test_classes_that_each_frame_numbers_itself_match_by_name(tmp_path):
    root, names = write_scenes(tmp_path / "set"), ["_background_", "car", "Dog", "person"]
    for number in range(4):
        order = [0, *np.roll([1, 2, 3], number)]
        save(root / f"labels/{number}.png", np.argsort(order).astype(np.uint8)[scene(number)[2]])
        text = "\n".join(names[i] for i in order)
        (root / f"labels/{number}_label_names.txt").write_text(text.lower() if number else text)
    manifest, frames = prepared(root)
    assert manifest.labels.classes == ["background", *names[1:]]
    for number, frame in enumerate(frames["train"].values()):
        np.testing.assert_array_equal(frame.label, scene(number)[2])


def test_a_table_that_was_numbered_anew_is_noticed(tmp_path):
    root = write_scenes(tmp_path / "set")
    (root / "classes.txt").write_text("background\ncar\nperson\ndog")
    given = {"classes": ["background", "person", "car", "dog"], "label_ids": [0, 1, 2, 3]}
    assert "another value" in problems(root, **given)["classes.txt"]


@pytest.mark.parametrize(
    "table", [[0, 2, 6, 7], [0, 255, 255, 255], [0, 1, 2, 3], [*COLOURS, [9] * 3]]
)
@pytest.mark.parametrize("factor", [0.5, 0.8, 2])
def test_smooth_resizing_makes_no_classes(tmp_path, table, factor):
    def resized(interpolation):
        def change(label):
            other = cv2.resize(label, None, None, 1 / factor, 1 / factor, cv2.INTER_NEAREST)
            other = np.roll(other, (1, 1), (0, 1))
            return cv2.resize(other, (160, 120), interpolation=interpolation)

        return relabelled(tmp_path / str(interpolation), table, change)

    assert len(prepared(resized(cv2.INTER_NEAREST))[0].labels.classes) <= 4
    with pytest.raises(RgbxError, match="resize labels only by the nearest"):
        prepared(resized(cv2.INTER_LINEAR))


def test_a_public_data_set_that_counts_from_zero(tmp_path):
    root = relabelled(tmp_path / "set", [0, 1, 39, 255])
    (root / "train.txt").write_text("0\n1\n2\n3")
    label = prepared(root, dataset="nyuv2")[1]["train"]["0"].label
    np.testing.assert_array_equal(label, np.array([0, 1, 39, 255])[scene(0)[2]])
    official = {"dataset": "nyuv2", "label_ids": list(range(1, 41))}
    assert "may count them from 0" in problems(root, **official)["labels/0.png"]


def test_minus_one_is_unlabelled(tmp_path):
    root = write_scenes(tmp_path / "set", label=None)
    save(root / "labels/0.npy", np.array([0, 1, 2, -1])[scene(0)[2]])
    label = prepared(root, classes=list("abc"), label_ids=[0, 1, 2])[1]["train"]["0"].label
    np.testing.assert_array_equal(label, np.array([0, 1, 2, 255])[scene(0)[2]])
