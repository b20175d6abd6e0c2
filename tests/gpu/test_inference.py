import numpy as np
import pytest
import torch

import rgbx
from rgbx.bench.compare import compare
from rgbx.bench.workload import Workload
from rgbx.data.shards import ShardReader
from rgbx.inference.backends import cuda_graph

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("dataset", ["mfnet", "nyuv2"])
def test_replayed_and_uncompiled_masks_match_the_cpu(folders, scene_shards, dataset, monkeypatch):
    monkeypatch.setattr(cuda_graph, "COMPILED_SIZES", 1)
    fastest, plain = rgbx.load(folders / dataset), rgbx.load(folders / dataset, "cpu", "torch")
    frames = list(ShardReader(scene_shards[dataset], "test"))
    pairs = [(f.rgb[:rows], f.x[:rows]) for f in frames for rows in (96, 75)]
    masks = [
        fastest.predict(*pair) for pair in pairs
    ]  # all first, since none may overwrite another
    assert "compiled" in fastest.backend
    for pair, mask in zip(pairs, masks, strict=True):
        assert np.mean(mask == plain.predict(*pair)) > 0.995


def test_a_frame_that_overflows_half_precision_is_done_in_float32(folders, scene_shards):
    fastest, frame = rgbx.load(folders / "mfnet"), ShardReader(scene_shards["mfnet"], "test")[0]
    rgb, readings = fastest.config.inputs.resample(frame.rgb, frame.x, 1)
    assert fastest.indices(rgb, readings * 1e7, (96, 128)).max() < len(fastest.classes)


def test_the_bench_on_a_gpu(folders):
    workload = Workload.named(str(folders / "mfnet"))
    rows = compare(workload, workload.scene((96, 128)), torch.device("cuda"), seconds=0)
    assert len(rows) == 4
    assert min(row.pixels_equal for row in rows) > 99


def test_a_program_may_have_set_fp32_precision(folders, scene_shards, with_fp32_precision):
    frame = ShardReader(scene_shards["mfnet"], "test")[0]
    masks = [rgbx.load(folders / "mfnet", d).predict(frame.rgb, frame.x) for d in ("cuda", "cpu")]
    assert np.mean(masks[0] == masks[1]) > 0.995
