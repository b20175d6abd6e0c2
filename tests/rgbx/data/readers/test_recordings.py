"""Recordings as cameras name and time them."""

import json

import numpy as np
import pytest

from pipeline.cli import main
from rgbx import RgbxError
from tests.raw import assert_frame, pixels, prepared, problems, save, scene, write_own, write_scenes


def listed(root, capsys, *options):
    assert main(["check", str(root), "--json", "--frames", "--sheet", f"{root}.png", *options]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("rgb", "x", "label", "given"),
    [
        ("color/a_eo-{}.png", "thermal16/a_thermal-{}.tiff", "annotations/a_mask-{}.png", {}),
        ("images/DJI_{}_V.png", "images/DJI_{}_T.png", "labels/DJI_{}_V.png", {}),
        ("{}_rgb.png", "{}_ir.png", "{}_label.png", {}),
        ("rgb/{}.png", "thermal/{}.png", "rgb/{}_mask.png", {}),
        ("cam/rgb/images/{}.png", "cam/thermal/images/{}.png", "labels/{}.png", {}),
        ("s{0}_rgb/1.png", "s{0}_thermal/1.png", "s{0}_labels/1.png", {}),
        ("{}/rgb.png", "{}/thermal.png", "{}/label.png", {}),
        (
            f"train/{{}}_jpg.rf.{'a' * 32}.png",
            "thermal/{}.png",
            f"train/{{}}_jpg.rf.{'a' * 32}_mask.png",
            {},
        ),
        (
            "{}_main.png",
            "{}_aux.png",
            "{}_gt.png",
            {"role_words": {"rgb": "main", "x": "aux"}, "x_kind": "thermal"},
        ),
    ],
)
def test_a_role_anywhere_in_the_name_or_path(tmp_path, rgb, x, label, given):
    root = write_scenes(tmp_path / "set", 3, rgb=rgb, x=x, label=label)
    frames = prepared(root, **given)[1]["train"]
    assert len(frames) == 3
    for number, frame in enumerate(frames.values()):
        assert_frame(frame, *scene(number))


def test_cameras_at_two_rates_pair_by_time(tmp_path, capsys):
    root = tmp_path / "set"
    for tick in range(30):
        rgb, x, label = pixels(str(tick))
        name = f"{1300000000 + tick / 30:.6f}.png"
        save(root / "rgb" / name, rgb)
        if tick in (0, 10, 29):
            save(root / "labels" / name, label)
        if tick % 3 == 0:
            save(root / f"thermal/{1300000000.004 + tick / 30:.6f}.png", x)
    report = listed(root, capsys, "--set", "data.val_fraction=0")
    labelled = [(frame["name"][10:], frame["x"][-11:-4]) for frame in report["frames"][:2]]
    assert labelled == [(".000000", ".004000"), (".333333", ".304000")]
    assert (report["splits"], report["unlabelled"]) == ({"train": 2}, 9)
    notes = " ".join(report["notes"])
    assert "+4.0 ms later (-29.3 to +4.0)" in notes and "left out: 1300000000.966667" in notes
    with pytest.raises(RgbxError, match=r"data\.max_offset"):
        prepared(root, max_offset=0.001)


def test_lists_name_recordings_and_unlabelled_frames_keep_to_theirs(tmp_path, capsys):
    root = write_own(tmp_path / "set", [f"{place}_{n}" for place in "abc" for n in range(3)])
    for file in root.glob("labels/*_2.png"):
        file.unlink()
    (root / "train.csv").write_text("May\nweather, recording\ndry,a\n# later\nwet,b\n")
    (root / "test.txt").write_text("c")
    frames = listed(root, capsys, "--set", "data.val_fraction=0")["frames"]
    assert {frame["name"]: frame["split"] for frame in frames} == {
        **dict.fromkeys(["a_0", "a_1", "b_0", "b_1"], "train"),
        **dict.fromkeys(["c_0", "c_1"], "test"),
        **dict.fromkeys(["a_2", "b_2", "c_2"], "unlabelled"),
    }
    assert [frames[-1][role] for role in ("x", "label")] == [str(root / "thermal/c_2.png"), None]


@pytest.mark.parametrize(
    "form",
    [
        lambda n: f"{1500000000 + n // 2}_{n % 2 * 500000000:09d}",
        lambda n: f"DJI_202305011230{2 * n:02d}_{n:04d}",
    ],
)
def test_a_clock_in_the_names_makes_no_recordings(tmp_path, form):
    names = [form(n) for n in range(20)]
    _, frames = prepared(write_own(tmp_path / "set", names), val_fraction=0.2)
    assert list(frames["val"]) == names[-4:]


def test_a_label_needs_one_image_and_training_needs_labels(tmp_path):
    root = write_own(tmp_path / "set", ["day/1", "night/1", "day/2"])
    save(root / "labels/1.png", np.zeros((18, 24), np.uint8))
    save(root / "labels/day/9.png", np.zeros((18, 24), np.uint8))
    found = problems(root)
    assert "could belong to" in found["labels/1.png"]
    assert "has no RGB image" in found["labels/day/9.png"]
    assert "4 pairs, and no labels" in problems(write_scenes(tmp_path / "bare", label=None))["."]
