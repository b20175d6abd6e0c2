import pytest
import torch
import torch.distributed as distributed

from rgbx import RgbxError
from rgbx.base import hardware
from rgbx.inference.backends.cuda_graph import fastest_convolutions
from tests.processes import in_processes

CPU = torch.device("cpu")


def test_a_gpu_that_cannot_compute_is_refused_with_the_reason(monkeypatch):
    def too_old(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", too_old)
    with pytest.raises(RgbxError, match=r"GPU cuda \(CUDA error: no kernel image is available\)"):
        hardware.choose_device("auto")


def test_a_gpu_that_is_not_there_is_refused():
    with pytest.raises(RgbxError, match="cannot use the GPU cuda:99"):
        hardware.choose_device("cuda:99")


def choose_among_unlike_workers(rank, workers, folder):
    place = (folder / "meet").as_uri()
    distributed.init_process_group("gloo", place, world_size=workers, rank=rank)
    for able, expected in (({0}, torch.float32), ({0, 1}, torch.bfloat16)):
        hardware._computes_bfloat16 = lambda _, able=able: rank in able
        assert hardware.choose_precision("auto", CPU) == expected


@pytest.mark.slow
def test_workers_agree_on_the_precision(tmp_path):
    in_processes(choose_among_unlike_workers, ("02", "12"), tmp_path)


@pytest.mark.slow
def test_a_missing_compiler_is_found_before_any_step():
    from torch._inductor import config

    with config.patch({"cpp.cxx": ("absent-compiler",), "fx_graph_cache": False}):
        assert "compiler" in hardware.compiler_problem(CPU)


def test_convolutions_are_tuned_in_a_program_that_has_set_fp32_precision(
    with_fp32_precision, monkeypatch
):
    cudnn = torch.backends.cudnn
    monkeypatch.setattr(cudnn, "benchmark", False)
    with fastest_convolutions():
        assert cudnn.benchmark
    assert (cudnn.benchmark, cudnn.conv.fp32_precision) == (False, "ieee")
