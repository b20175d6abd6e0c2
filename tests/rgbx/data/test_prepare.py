import io
import json
import shutil

import numpy as np
import pytest
import webdataset
from PIL import Image

from rgbx import RgbxError
from rgbx.data import shards
from rgbx.data.manifest import Manifest
from rgbx.data.prepare import prepare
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
