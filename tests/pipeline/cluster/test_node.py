import pytest
import ray
import torch

from pipeline.cluster.node import worker_device
from rgbx import RgbxError


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_worker_with_an_unusable_gpu_does_not_take_the_cpu(monkeypatch):
    monkeypatch.setattr(ray, "get_gpu_ids", lambda: [3])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    with pytest.raises(RgbxError, match="cannot use the GPU cuda:1"):
        worker_device(torch.get_num_threads())
