import io
import json
import shutil

import numpy as np
import pytest
import webdataset
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from rgbx import RgbxError
from rgbx.data import shards
from rgbx.data.manifest import Manifest
from rgbx.data.prepare import prepare
from rgbx.data.readers.hold_out import hold_out
from rgbx.data.readers.raw import RawData, RawFrame
from rgbx.data.settings import DataSettings
from tests.raw import pixels, prepared, save, settings_for, write_own


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_shards_are_the_same_bytes_anywhere_on_any_number_of_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 20_000)
    root = write_own(tmp_path / "set", "abcdefghij")
    moved = shutil.copytree(root, tmp_path / "moved", copy_function=shutil.copy)
    manifest = prepare(root, tmp_path / "one", settings_for(root), threads=1)
    prepare(moved, tmp_path / "five", settings_for(moved), threads=5)
    assert len(manifest.splits["train"].shards) > 2
    assert contents(tmp_path / "one") == contents(tmp_path / "five")
    assert (
        "".join(frame.name for frame in shards.ShardReader(tmp_path / "one", "train"))
        == "abcdefghij"
    )


def test_webdataset_reads_the_shards(tmp_path):
    prepared(write_own(tmp_path / "set", ["a.v1", "a.v2#"], x_dtype=np.uint16))
    samples = list(
        webdataset.WebDataset(str(tmp_path / "set-shards/train-000000.tar"), shardshuffle=False)
    )
    assert [json.loads(sample["json"])["name"] for sample in samples] == ["a.v1", "a.v2#"]
    for member, expected in zip(
        ("rgb.png", "x.png", "label.png"), pixels("a.v1", np.uint16), strict=True
    ):
        np.testing.assert_array_equal(Image.open(io.BytesIO(samples[0][member])), expected)


def test_statistics_come_from_the_present_pixels_of_train_alone(tmp_path):
    root = write_own(tmp_path / "set", "abcd", "depth", np.uint16)
    rgb, depth, label = map(np.array, zip(*(pixels(n, np.uint16) for n in "abc"), strict=True))
    depth[0, :9] = 0
    save(root / "depth/a.png", depth[0])
    manifest, frames = prepared(root, val_fraction=0.25, split_by="order")
    assert list(frames["val"]) == ["d"]
    inputs = manifest.inputs
    assert inputs.rgb_mean == pytest.approx(rgb.mean((0, 1, 2)))
    assert inputs.rgb_std == pytest.approx(rgb.std((0, 1, 2)))
    assert inputs.x_mean + inputs.x_std == pytest.approx(
        [depth[depth > 0].mean(), depth[depth > 0].std()]
    )
    assert manifest.splits["train"].class_pixels == np.bincount(label.ravel()).tolist()


def test_the_fingerprint_follows_pixels_and_not_bytes(tmp_path):
    root, label = write_own(tmp_path / "set"), pixels("a")[2]
    first = prepared(root)[0].fingerprint
    save(root / "labels/a.png", label, compress_level=0)
    assert prepared(root)[0].fingerprint == first
    label[0, 0] ^= 1
    save(root / "labels/a.png", label)
    assert prepared(root)[0].fingerprint != first


def test_an_interrupted_prepare_leaves_the_old_shards_or_none(tmp_path, monkeypatch):
    root = write_own(tmp_path / "set")
    prepared(root)
    before = contents(tmp_path / "set-shards")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Manifest, "write", interrupt)
    write_own(root, "d")
    for out in ("set-shards", "new"):
        with pytest.raises(KeyboardInterrupt):
            prepare(root, tmp_path / out, settings_for(root))
    assert {path.name for path in tmp_path.iterdir()} == {"set", "set-shards"}
    assert contents(tmp_path / "set-shards") == before


def test_prepare_replaces_only_its_own_output(tmp_path):
    root = write_own(tmp_path / "set")
    for out in (tmp_path, root, root / "rgb"):
        with pytest.raises(RgbxError, match="Choose another folder"):
            prepare(root, out, settings_for(root))
    assert len(list(root.rglob("*.png"))) == 9


def test_a_damaged_shard_is_named(tmp_path):
    prepared(write_own(tmp_path / "set"))
    shard = tmp_path / "set-shards" / "train-000000.tar"
    content = bytearray(shard.read_bytes())
    content[2000] ^= 1
    shard.write_bytes(content)
    with pytest.raises(RgbxError, match=r"train-000000\.tar is missing or damaged"):
        shards.ShardReader(shard.parent, "train")


def held_out(names, **settings):
    data = RawData("", {}, {"train": [RawFrame(name, None, None, None) for name in names]})
    hold_out(data, DataSettings(path="", **settings))
    return {split: [frame.name for frame in frames] for split, frames in data.splits.items()}


@given(
    sizes=st.lists(st.integers(1, 30), min_size=2, max_size=9),
    seed=st.integers(0, 9),
    joint=st.sampled_from(["/", "_frame"]),
)
def test_a_recording_stays_on_one_side(sizes, seed, joint):
    names = [f"{r}_bag{r}a{joint}{n:04d}" for r, size in enumerate(sizes) for n in range(size)]
    splits = held_out(names, seed=seed)
    train, val = ({name[0] for name in splits[split]} for split in ("train", "val"))
    assert train and val and not train & val
    assert sorted(splits["train"] + splits["val"]) == sorted(names)


def test_one_recording_is_cut_in_time():
    names = [f"{n:04d}" for n in range(20)]
    assert held_out(names, test_fraction=0.2) == {
        "train": names[:14],
        "test": names[16:],
        "val": names[14:16],
    }


def test_a_public_data_set_is_held_out_by_seed():
    names = [f"{n:04d}" for n in range(795)]
    first, again, other = (held_out(names, dataset="nyuv2", seed=seed)["val"] for seed in (0, 0, 1))
    assert len(first) == 80
    assert first == again != other
    assert held_out(names, dataset="nyuv2", val_fraction=0) == {"train": names}
