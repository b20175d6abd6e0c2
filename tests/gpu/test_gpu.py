import copy
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from rgbx.data.shards import ShardReader
from rgbx.evaluation.evaluate import evaluate
from rgbx.evaluation.settings import EvaluateSettings
from rgbx.inference.backends.eager import EagerSegmenter
from rgbx.models.lrfnet.mean_weights import mean_weights
from tests.step import assert_step_is_the_plain_one
from tests.tiny import CPU, VARIED, MemoryStore, architecture, job, record_steps, train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
GPU = torch.device("cuda")
LOSSES = {"lrfnet": ({"class_weights": True, "ohem": True}, [[0.5] * 9] * 2), "glpnet": ({}, None)}


@pytest.mark.parametrize("model", LOSSES)
@pytest.mark.parametrize(("precision", "compiled"), [("auto", True), ("float16", False)])
def test_a_gpu_trains_as_a_cpu_does(scene_shards, model, precision, compiled):
    shards, common = scene_shards["mfnet"], {"epochs": 25, "learning_rate": 5e-3, "warmup": 0.1}
    *_, expected = train(job(model, *LOSSES[model], **common), shards)
    config, network, curves = train(
        job(model, *LOSSES[model], precision=precision, compile=compiled, **common), shards, GPU
    )
    assert curves[0]["loss"] == pytest.approx(expected[0]["loss"], rel=0.05)
    assert curves[-1]["loss"] == pytest.approx(expected[-1]["loss"], rel=0.3)
    metrics = evaluate(EagerSegmenter(config, network, GPU), ShardReader(shards, "train"))
    assert metrics.headline()["miou"] > 65


@pytest.mark.parametrize("cached_views", [None, 32])
def test_a_frozen_encoder_trains_as_on_the_cpu(scene_shards, cached_views):
    settings = job("vitfuse", epochs=10, learning_rate=0.01, cached_views=cached_views)
    on_gpu, on_cpu = (train(settings, scene_shards["mfnet"], device)[2] for device in (GPU, CPU))
    assert on_gpu[-1]["loss"] == pytest.approx(on_cpu[-1]["loss"], rel=0.3)
    assert on_gpu[-1]["loss"] < 0.7 * on_gpu[0]["loss"]


@pytest.mark.parametrize("optimizer", ["ranger", "sgd"])
def test_the_papers_optimisers_and_frames_beyond_the_cache(scene_shards, optimizer):
    settings = job(
        "lrfnet", optimizer=optimizer, learning_rate=0.01, epochs=3, compile=False, cache_gb=0
    )
    on_gpu, on_cpu = (train(settings, scene_shards["nyuv2"], device)[2] for device in (GPU, CPU))
    assert on_gpu[-1]["loss"] == pytest.approx(on_cpu[-1]["loss"], rel=0.05)


def test_the_slim_network_with_every_random_change_trains_as_on_the_cpu(scene_shards):
    settings = job("lrfnet", epochs=3, **VARIED)
    settings = settings.model_copy(update={"architecture": architecture("lrfnet", slim=True)})
    on_gpu, on_cpu = (train(settings, scene_shards["mfnet"], device)[2] for device in (GPU, CPU))
    assert on_gpu[-1]["loss"] == pytest.approx(on_cpu[-1]["loss"], rel=0.05)


@pytest.mark.parametrize("model", LOSSES)
def test_the_compiled_step_has_the_plain_loss_and_gradients(folders, scene_shards, model):
    assert_step_is_the_plain_one(folders, scene_shards, model, GPU, "bfloat16")


def test_masks_and_mean_weights_match_the_cpu(scene_shards):
    config, network, _ = train(job("lrfnet", epochs=5, learning_rate=5e-3), scene_shards["mfnet"])
    on_cpu, on_gpu = (
        EagerSegmenter(config, copy.deepcopy(network), device) for device in (CPU, GPU)
    )
    reader = ShardReader(scene_shards["mfnet"], "train")
    frame = reader[0]
    assert np.mean(on_cpu.predict(frame.rgb, frame.x) == on_gpu.predict(frame.rgb, frame.x)) > 0.995
    expected = mean_weights(config, on_cpu.network, reader, CPU).context
    assert mean_weights(config, on_gpu.network, reader, GPU).context[:5] == pytest.approx(
        expected[:5], abs=2e-3
    )


@pytest.mark.parametrize("model", LOSSES)
def test_every_kind_of_score_matches_the_cpu(scene_shards, model):
    config, network, _ = train(job(model, epochs=10, learning_rate=5e-3), scene_shards["mfnet"])
    settings = EvaluateSettings(scales=[0.75, 1], flip=True)
    reader = ShardReader(scene_shards["mfnet"], "val")
    on_cpu, on_gpu = (
        evaluate(EagerSegmenter(config, network, device), reader, None, settings)
        for device in (CPU, GPU)
    )
    for group, matrix in on_cpu.matrices.items():
        assert np.abs(on_gpu.matrices[group] - matrix).sum() < 0.02 * matrix.sum()
    for name, moments in on_cpu.attention.items():
        np.testing.assert_allclose(on_gpu.attention[name], moments, rtol=0.02)


@pytest.mark.parametrize(("precision", "compiled"), [("auto", True), ("float16", False)])
def test_a_resumed_training_goes_on_as_an_undisturbed_one(scene_shards, precision, compiled):
    settings = job("glpnet", epochs=4, precision=precision, compile=compiled, checkpoint_seconds=0)
    *_, expected = train(settings, scene_shards["mfnet"], GPU)
    store = MemoryStore()
    train(settings, scene_shards["mfnet"], GPU, store)
    earlier, steps = store.as_after(len(store.written) // 2), record_steps()
    done = int(max(earlier.files).removeprefix("step-").removesuffix(".safetensors"))
    *_, curves = train(settings, scene_shards["mfnet"], GPU, earlier)
    assert 0 < len(steps) <= 16 - done < 16  # float16 skips a step that overflows
    assert curves[-1]["loss"] == pytest.approx(expected[-1]["loss"], rel=0.05)


def test_float16_with_sgd_stays_finite_and_resumes_a_cpus_checkpoint(scene_shards):
    common = {"optimizer": "sgd", "learning_rate": 0.01, "epochs": 4, "checkpoint_seconds": 0}
    shards, store = scene_shards["mfnet"], MemoryStore()
    *_, expected = train(job("glpnet", **common), shards, CPU, store)
    in_half = job("glpnet", precision="float16", compile=False, **common)
    for earlier in (None, store.as_after(2)):
        config, _, curves = train(in_half, shards, GPU, earlier)
        assert curves[-1]["loss"] == pytest.approx(expected[-1]["loss"], rel=0.3)
    recorded = config.origin["device"], config.origin["precision"]
    assert recorded == (torch.cuda.get_device_name(), "float16")


def test_without_a_compiler_the_training_goes_on_and_says_so(scene_shards, tmp_path):
    script = (
        "import sys, pathlib, torch; from tests.tiny import Training, job;"
        "Training(job('glpnet'), pathlib.Path(sys.argv[1]), torch.device('cuda')).run(print)"
    )
    caches = dict.fromkeys(("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"), str(tmp_path))
    environment = os.environ | caches | {"CC": str(tmp_path / "absent")}
    command = [sys.executable, "-c", script, scene_shards["mfnet"]]
    assert "is not compiled" in subprocess.check_output(command, env=environment, text=True)
