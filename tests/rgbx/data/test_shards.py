import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgbx.data.prepare import prepare
from rgbx.data.shards import ShardReader
from tests.raw import assert_frame, pixels, settings_for, write_own

NAMES = ["a.v1", "a.v2", "b#1", "c", "d", "e", "f"]


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    """Several, in a folder that a URL could not name."""
    root = tmp_path_factory.mktemp("shards")
    raw = write_own(root / "raw", NAMES, "depth", np.uint16)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rgbx.data.shards.SHARD_BYTES", 10_000)
        prepare(raw, root / "pipe:a#b {1..2}", settings_for(raw))
    return root / "pipe:a#b {1..2}"


@given(positions=st.sets(st.integers(0, len(NAMES) - 1)))
def test_streaming_and_reading_by_position_give_the_frames_as_they_were(shards, positions):
    reader = ShardReader(shards, "train")
    assert len(reader.manifest.splits["train"].shards) > 2
    for position, frame in zip(sorted(positions), reader.stream(positions), strict=True):
        for found in (frame, reader[position]):
            assert found.name == NAMES[position]
            assert_frame(found, *pixels(NAMES[position], np.uint16))


@pytest.mark.slow
def test_shards_need_no_pytorch_and_leave_webdataset_whole(shards):
    script = (
        "import pathlib, sys; from rgbx.data.shards import ShardReader;"
        "assert list(ShardReader(pathlib.Path(sys.argv[1]), 'train'));"
        "assert 'torch' not in sys.modules;"
        "import torch, webdataset;"
        "assert issubclass(webdataset.WebDataset, torch.utils.data.IterableDataset)"
    )
    subprocess.run([sys.executable, "-c", script, shards], check=True)
