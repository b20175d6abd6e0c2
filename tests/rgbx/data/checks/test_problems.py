import copy
import io
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from rgbx import RgbxError
from rgbx.base.errors import DataError, Problem
from rgbx.frames.decoding import decode
from tests.raw import SIZE, pixels, prepared, problems, save, write_own

CLASSES = {"classes": list("wxyz")}


def test_one_pass_lists_every_problem(tmp_path):
    root = write_own(tmp_path / "set", "abcdefghijklmnop")
    (root / "labels/i.png").unlink()
    save(root / "labels/i.jpg", pixels("i")[2])
    (root / "train.txt").write_text("\n".join("abcdefghijklmz"))
    (root / "test.txt").write_text("\n".join("mnop"))
    (root / "thermal/a.png").unlink()
    (root / "rgb/b.png").write_bytes((root / "rgb/b.png").read_bytes()[:400])
    (root / "thermal/b.png").write_bytes(b"")
    save(root / "labels/b.png", np.full(SIZE, 255, np.uint8))
    save(root / "labels/c.png", np.full((*SIZE, 3), [1, 2, 3], np.uint8))
    save(root / "labels/d.png", np.zeros((20, 24), np.uint8))
    save(root / "thermal/e.png", pixels("e", np.uint16)[1])
    save(root / "thermal/f.png", pixels("f")[0])
    save(root / "rgb/g.jpg", pixels("g")[0])
    for folder in ("rgb", "thermal"):  # the same pixels in other bytes
        save(
            root / folder / "n.png",
            np.asarray(Image.open(root / folder / "h.png")),
            compress_level=0,
        )
    expected = {
        "train.txt": "lists 'z', which has no files",
        "rgb/a.png": "has no second image",
        "rgb/b.png": "truncated",
        "thermal/b.png": "not an image",
        "labels/b.png": "undeclared label values: 255",
        "labels/c.png": "undeclared label colours: [1, 2, 3]",
        "labels/d.png": "is 20x24 and its RGB image 18x24",
        "thermal/e.png": "holds uint16 thermal, and most frames uint8",
        "thermal/f.png": "is in colour",
        "rgb/g.jpg": "has the same name as",
        "labels/i.jpg": "is a JPEG",
        "rgb/m.png": "is in test, and also in train",
        "rgb/n.png": f"also in train as {root}/rgb/h.png",
    }
    found = problems(root, **CLASSES, label_ids=[0, 1, 2, 3])
    assert found.keys() == expected.keys()
    assert [file for file, words in expected.items() if words not in found[file]] == []


def test_a_frame_in_another_depth_unit(tmp_path):
    root = write_own(tmp_path / "set", x_folder="depth", x_dtype=np.float32)
    save(root / "depth/b.npy", 1000 * pixels("b", np.float32)[1])
    assert "Use one depth unit" in problems(root)["depth/b.npy"]


def test_data_with_nothing_to_learn_from(tmp_path):
    root = write_own(tmp_path / "set", "a", x_folder="depth")
    assert (
        "no labelled pixel"
        in problems(root, **CLASSES, label_ids=[4, 5, 6, 7], ignore=[0, 1, 2, 3])["."]
    )
    save(root / "depth/a.png", np.zeros(SIZE, np.uint16))
    assert "no depth reading" in problems(root)["."]


def test_a_list_that_is_not_utf_8(tmp_path):
    root = write_own(tmp_path / "set")
    (root / "train.txt").write_text("a\nb\n", encoding="utf-16")
    assert "Save it as UTF-8" in problems(root)["train.txt"]


def test_limits_are_checked_before_decoding():
    huge, header = io.BytesIO(), io.BytesIO()
    Image.new("1", (8000, 8000)).save(huge, "PNG")
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**5, 10**5)}
    )
    for content in (huge.getvalue()[:200], header.getvalue()):
        with pytest.raises(RgbxError, match="the limit is 50,000,000"):
            decode(content)


def test_too_many_classes(tmp_path):
    root = write_own(tmp_path / "set")
    save(root / "labels/a.png", pixels("a", np.uint16)[1])
    with pytest.raises(RgbxError, match=r"a\.png the labels hold more than 254 values"):
        prepared(root)


def test_a_pickle_is_not_loaded():
    file = io.BytesIO()
    np.save(file, np.array([[{}]], object))
    with pytest.raises(RgbxError, match="cannot be decoded"):
        decode(file.getvalue())


def test_an_archive_writes_nothing_but_the_shards(tmp_path):
    archive = tmp_path / "inner" / "set.zip"
    shutil.make_archive(archive.with_suffix(""), "zip", write_own(tmp_path / "set"))
    with zipfile.ZipFile(archive, "a") as file:
        file.writestr("../escaped.txt", "x")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*") if path.is_file()}
    prepared(archive)
    after = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*") if path.is_file()}
    assert {path.parent.name for path, _ in after.items() - before.items()} == {"set.zip-shards"}


def test_a_frame_can_be_left_out_without_touching_the_data(tmp_path):
    root = write_own(tmp_path / "set")
    (root / "rgb/b.png").write_text("damaged")
    assert list(prepared(root, exclude=["b"])[1]["train"]) == ["a", "c"]
    with pytest.raises(RgbxError, match=r"no frame 'b\.png'\. Did you mean 'b'"):
        prepared(root, exclude=["b.png"])


def test_palettes_that_number_the_same_colours_differently(tmp_path):
    root = write_own(tmp_path / "set")
    for name, palette in (("a", range(12)), ("b", range(12)), ("c", [*range(3, 12), 0, 1, 2])):
        label = Image.fromarray(pixels(name)[2])
        label.putpalette(list(palette))
        save(root / f"labels/{name}.png", label)
    assert list(problems(root)) == ["labels/c.png"]


def test_kelvin_among_celsius_and_rgb_of_unknown_depth(tmp_path):
    root = write_own(tmp_path / "set", "abcd", x_dtype=np.float32)
    save(root / "thermal/b.npy", pixels("b", np.float32)[1] + 273)
    save(root / "rgb/c.png", pixels("c")[0] * np.uint16(4))
    found = problems(root)
    assert "Use one thermal unit" in found["thermal/b.npy"]
    assert "10, 12 or 14 bits" in found["rgb/c.png"]


def test_a_homography_holds_for_one_pair_of_sizes_and_must_overlap(tmp_path):
    root = write_own(tmp_path / "set")
    with pytest.raises(RgbxError, match="outside the RGB image"):
        prepared(root, homography=[[1, 0, 500], [0, 1, 0], [0, 0, 1]])
    save(root / "thermal/b.png", pixels("b", size=(9, 12))[1])
    assert list(problems(root, homography=np.eye(3).tolist())) == ["thermal/b.png"]


def test_notes_tell_what_is_legal_but_suspect(tmp_path, caplog):
    root = write_own(tmp_path / "set")
    (root / "splits").mkdir()
    (root / "splits/train.txt").write_text("a")
    (root / "splits/test.csv").write_text("b,day")
    save(root / "labels/a.png", pixels("a")[2] % 3)
    save(root / "thermal/a.png", np.full(SIZE, 7, np.uint8))
    assert [list(frames) for frames in prepared(root)[1].values()] == [["a"], ["b"]]
    for note in (
        "in no list and are left out, such as c",
        "absent from train: class_3",
        "has one value",
    ):
        assert note in caplog.text


def test_an_error_crosses_to_another_process_with_its_message():
    error = DataError([Problem("a.png", "is empty.")])
    assert str(copy.copy(error)) == str(error)
