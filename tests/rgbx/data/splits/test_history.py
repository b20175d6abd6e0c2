"""Preparing one experiment again and again, as a project does."""

import shutil

import numpy as np
import pytest
from PIL import Image

from rgbx.base.errors import RgbxError
from rgbx.data.prepare import prepare
from rgbx.data.shards import ShardReader
from rgbx.data.splits.frame_ids import frame_id
from rgbx.data.splits.frame_list import read_frame_list
from rgbx.data.splits.history import FrameHistory
from rgbx.data.splits.model_frames import ModelFrames
from rgbx.experiments.experiment import resolve
from rgbx.experiments.results import Results
from rgbx.experiments.runner import Runner
from rgbx.experiments.steps import steps_of
from tests.raw import pixels, save, settings_for, write_own


def recordings(letters):
    return [f"{letter}_{number}" for letter in letters for number in range(3)]


def splits_in(shards):
    splits = read_frame_list(shards).splits
    return {frame.name: split for split in splits for frame in ShardReader(shards, split)}


@pytest.fixture
def raw(tmp_path):
    return write_own(tmp_path / "raw", recordings("abcd"))


@pytest.fixture
def split(raw, tmp_path):
    def run(**data):
        data = {"path": str(raw), "classes": list("wxyz"), **data}
        experiment = resolve("a", {"data": data, "model": "lrfnet", "recipe": "quick"})
        runner = Runner(experiment, Results(tmp_path / "results"))
        steps_of(experiment)["prepare"].run(runner)
        return splits_in(runner.results.shards)

    return run


def remove(raw, names):
    for file in (file for name in names for file in raw.glob(f"*/{name}.png")):
        file.unlink()


def named(splits, wanted):
    return [name for name, split in splits.items() if split == wanted]


@pytest.mark.parametrize("lost", ["nothing", "shards", "record", "as in 0.3.0"])
def test_added_recordings_move_no_frame(raw, split, tmp_path, lost):
    first, results = split(), tmp_path / "results"
    if lost == "shards":
        shutil.rmtree(results / "shards")
    elif lost != "nothing":
        (results / "splits.json").unlink()
    if lost == "as in 0.3.0":
        (results / "shards/frames.json").unlink()
    write_own(raw, recordings("efghijklmnopqrst"))
    prepare(raw, tmp_path / "afresh", settings_for(raw, val_fraction=0.1))
    assert not first.items() <= splits_in(tmp_path / "afresh").items()
    second = split()
    assert first.items() <= second.items()
    assert len(named(second, "val")) == 6


def test_removed_frames_move_no_others_and_come_back_to_their_splits(raw, split):
    first = split()
    gone = [*named(first, "train")[:6], named(first, "val")[0]]
    remove(raw, gone)
    assert split() == {name: own for name, own in first.items() if name not in gone}
    remove(raw, named(first, "val"))
    with pytest.raises(RgbxError, match="No frame is left for val"):
        split()
    write_own(raw, first)
    assert split() == first


def test_a_frame_is_known_when_renamed_converted_or_retouched(raw, split):
    first = split(split_by="frame", val_fraction=0.3)
    retouched = named(first, "val")[0]
    save(raw / f"rgb/{retouched}.png", pixels("blurred")[0])
    assert split(split_by="order", val_fraction=0.3) == first
    for file in list(raw.glob("*/*.png")):
        save(file.parent / "day" / f"{file.stem[::-1]}.tif", np.asarray(Image.open(file)))
        file.unlink()
    assert split(val_fraction=0.3) == {name[::-1]: own for name, own in first.items()}


def test_other_data_with_the_same_names_is_split_by_itself(split, tmp_path):
    split(split_by="order")
    other = write_own(tmp_path / "other", recordings("abcde"))
    for file in other.glob("rgb/*"):
        save(file, pixels(f"other {file.name}")[0])
    assert named(split(path=str(other), split_by="order"), "val") == ["e_1", "e_2"]


def test_only_another_seed_splits_anew(split, caplog):
    first = split(test_fraction=0.25)
    assert split(val_fraction=0.5) == first
    assert "12 of 12 frames keep the splits" in caplog.text
    assert set(split(val_fraction=0).values()) == {"train"}
    assert len(named(split(val_fraction=0.5, seed=1), "val")) == 6
    assert split() == first


@pytest.mark.parametrize("listed", [False, True])
def test_no_frame_that_the_start_has_seen_is_scored(raw, tmp_path, listed):
    if listed:
        (raw / "val.txt").write_text("\n".join(recordings("cd")))

    def val(seen):
        ids = [frame_id(name, pixels(name)[0]) for name in seen]
        history = FrameHistory(start=ModelFrames().followed_by({"train": ids}))
        prepare(raw, tmp_path / "out", settings_for(raw, val_fraction=0.5), history)
        return named(splits_in(tmp_path / "out"), "val")

    assert val(recordings("abc")) == recordings("d")
    assert val(recordings("abd")) == recordings("c")
    assert val(recordings("abcd")) == []


def test_later_frames_of_a_recording_follow_the_earlier_ones(raw, split, tmp_path, caplog):
    [held] = {name[0] for name in named(split(), "val")}
    start = read_frame_list(tmp_path / "results/shards").after(ModelFrames())

    def val(letters, seed):
        later = write_own(tmp_path / letters, [f"{letter}_9" for letter in letters])
        settings = settings_for(later, val_fraction=0.1, seed=seed)
        prepare(later, tmp_path / "out", settings, FrameHistory(start=start))
        return named(splits_in(tmp_path / "out"), "val")

    assert [val("abcd", seed) for seed in range(4)] == [[f"{held}_9"]] * 4
    assert not caplog.text
    assert val("abcd".replace(held, ""), 0)
    assert "has the name of one that was trained on" in caplog.text


def test_blank_pictures_are_not_one_frame():
    black = np.zeros((8, 8, 3), np.uint8)
    assert frame_id("a", black) != frame_id("b", black)
    assert frame_id("a", pixels("a")[0]) == frame_id("b", pixels("a")[0])


def test_any_name_is_recorded(raw, split):
    write_own(raw, ["two words_0", 'ü"\n_0', "latin\udce9_0"])
    assert split() == split()
