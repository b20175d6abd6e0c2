import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgbx.training.feature_cache import FeatureCache

KB = 2**-20


def entry(number):
    return [np.full((25, 100), number, np.float16), np.arange(2500, dtype=np.float16)]


def taken(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def kept(folder, keys):
    return [key for key in keys if FeatureCache(folder, 0).get(key) is not None]


def test_what_is_put_comes_back_in_order(tmp_path):
    arrays = [np.full(3, number, np.float16) for number in range(12)]
    FeatureCache(tmp_path / "new", 1).put("a", arrays)
    np.testing.assert_array_equal(FeatureCache(tmp_path / "new", 1).get("a"), arrays)
    assert FeatureCache(tmp_path / "new", 1).get("b") is None


@given(place=st.floats(0, 1, exclude_max=True), damage=st.sampled_from(["cut", "zeros", "bit"]))
def test_a_damaged_file_never_gives_other_values(tmp_path_factory, place, damage):
    folder = tmp_path_factory.mktemp("cache")
    cache = FeatureCache(folder, 1)
    cache.put("a", entry(7))
    [file] = folder.iterdir()
    content = bytearray(file.read_bytes())
    at = int(place * len(content))
    changed = {"cut": b"", "zeros": bytes(64), "bit": bytes([content[at] ^ 1])}[damage]
    content[at : at + len(changed) if changed else None] = changed
    file.write_bytes(content)
    found = cache.get("a")
    assert found is None or (len(found) == 2 and all(map(np.array_equal, found, entry(7))))
    cache.put("a", entry(7))
    assert all(map(np.array_equal, cache.get("a"), entry(7)))


def test_a_training_that_needs_more_than_the_bound_keeps_its_first_entries(tmp_path, caplog):
    cache, keys = FeatureCache(tmp_path, 500 * KB), list(map(str, range(100)))
    for key in keys:
        cache.put(key, entry(1))
    assert 480_000 < taken(tmp_path) <= 500 * 1024
    assert kept(tmp_path, keys) == keys[: len(list(tmp_path.iterdir()))]
    assert caplog.text.count("reached train.feature_cache_gb") == 1


def test_what_was_used_longest_ago_makes_room_and_other_files_stay(tmp_path):
    (tmp_path / "notes.npz").write_bytes(b"mine")
    (tmp_path / "killed.features.partial").write_bytes(bytes(100))
    first, old = FeatureCache(tmp_path, 1000 * KB), [f"old{n}" for n in range(90)]
    for key in old:
        first.put(key, entry(1))
    second, new = FeatureCache(tmp_path, 1000 * KB), [f"new{n}" for n in range(20)]
    assert second.get("old0")
    for key in new:
        second.put(key, entry(2))
    assert taken(tmp_path) <= 1000 * 1024
    assert kept(tmp_path, ["old0", "old1", "old89", *new]) == ["old0", "old89", *new]
    assert (tmp_path / "notes.npz").exists() and not list(tmp_path.glob("*.partial"))


def test_its_folder_may_vanish_while_it_is_open(tmp_path):
    cache = FeatureCache(tmp_path / "cache", 1)
    cache.put("a", entry(1))
    (tmp_path / "cache").rename(tmp_path / "gone")
    assert cache.get("a") is None
    cache.put("a", entry(1))
    assert cache.get("a")


@pytest.mark.parametrize(("folder", "bound"), [("file/cache", 1), ("cache", 0)])
def test_with_no_place_or_no_bound_nothing_is_kept(tmp_path, folder, bound, caplog):
    (tmp_path / "file").touch()
    cache = FeatureCache(tmp_path / folder, bound)
    cache.put("a", entry(1))
    assert cache.get("a") is None
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
    assert ("Not a directory. RGBX_FEATURE_CACHE" in caplog.text) == bool(bound)
