import platform
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from rgbx.data.batches import WorkingFrames
from rgbx.data.shards import ShardReader
from rgbx.training import cross_entropy
from rgbx.training.memory import ONE_HEAP
from tests.step import assert_step_is_the_plain_one
from tests.tiny import CPU

sides = st.integers(1, 30)


@given(sides, sides, sides, sides, st.integers(1, 2000))
def test_the_loss_in_bands_is_cross_entropy_on_full_size_logits(h, w, height, width, at_once):
    logits = (30 * torch.randn(2, 5, h, w)).requires_grad_()
    target, outer = torch.randint(5, (2, height, width)), torch.rand(2, height, width)
    full = F.interpolate(logits, (height, width), mode="bilinear")
    expected = F.cross_entropy(full, target, reduction="none")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cross_entropy, "VALUES_AT_ONCE", at_once)
        found = cross_entropy.pixel_cross_entropy(logits, target)
        gradients = [torch.autograd.grad(losses, logits, outer) for losses in (found, expected)]
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-4)
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("model", ["lrfnet", "glpnet"])
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_step_has_the_plain_loss_and_gradients(folders, scene_shards, model, precision):
    assert_step_is_the_plain_one(folders, scene_shards, model, CPU, precision)


def test_frames_beyond_the_cache_are_the_same_and_are_not_kept(scene_shards):
    reader, plan = (
        ShardReader(scene_shards["nyuv2"], "train"),
        [[0, 5, 9], [9, 1, 2], [3, 4, 0]] * 2,
    )
    frame_gb = 96 * 128 * 8 / 2**30
    small, whole = (WorkingFrames(reader, 1, CPU, frames * frame_gb) for frames in (2.5, 99))
    for found, expected in zip(small.batches(plan), whole.batches(plan), strict=True):
        assert found.names == expected.names
        torch.testing.assert_close(found[2:], expected[2:], equal_nan=True)
    assert (len(small._cache), len(whole._cache)) == (2, 7)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="tunes glibc")
def test_a_workers_thread_gets_its_freed_memory_back():
    script = """
import resource, threading
from rgbx.training.memory import reuse_freed_memory

def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    bytearray(100 * 2**20)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)

threading.Thread(target=lambda: (reuse_freed_memory(), faults(), faults())).start()
"""
    first, second = map(
        int, subprocess.check_output([sys.executable, "-c", script], env=ONE_HEAP).split()
    )
    assert second < first / 10
