import shutil

import cv2
import numpy as np
import pytest
import torch
import torch.distributed as distributed
from safetensors.torch import load_file, save_file

from rgbx.data.prepare import prepare
from rgbx.data.settings import DataSettings
from rgbx.data.shards import ShardReader
from rgbx.frames.labels import IGNORE
from rgbx.models.folder import save_model
from rgbx.models.frozen import FrozenEncoder
from rgbx.models.vitfuse.encoder import Encoder
from rgbx.training.cached_encoder import CachedEncoder
from rgbx.training.cached_views import CachedViews
from rgbx.training.feature_cache import FOLDER_VARIABLE
from rgbx.training.frame_source import FrameSetup
from rgbx.training.loop import Training
from rgbx.training.sampler import EpochSampler
from rgbx.training.settings import TrainSettings
from tests.processes import in_processes
from tests.tiny import CPU, MemoryStore, architecture, job, same_weights, train

CLASSES = ["a", "b", "c"]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def encoded(monkeypatch):
    """A list that grows by one with each pass through ViTFuse's encoder."""
    passes, forward = [], Encoder.forward
    monkeypatch.setattr(Encoder, "forward", lambda *given: passes.append(1) or forward(*given))
    return passes


def striped(folder, frames, shift=0, **data):
    """Shards in which a pixel's red is 100 times its class, before `shift` is added to that."""
    for number in frames:
        classes = np.random.default_rng(number).integers(3, size=(4, 6), dtype=np.uint8)
        label = classes.repeat(12, 0).repeat(12, 1)
        images = {"rgb": np.dstack([100 * label] * 3), "thermal": 9 * label + number}
        for role, image in (images | {"labels": (label + shift) % 3}).items():
            (folder / "raw" / role).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / "raw" / role / f"{number}.png"), image)
    settings = DataSettings(path=".", classes=CLASSES, **{"val_fraction": 0} | data)
    prepare(folder / "raw", folder / "shards", settings)
    return folder / "shards"


class Unchanged(FrozenEncoder):
    settings = {}

    def forward(self, rgb, x):
        return (rgb,)


@pytest.mark.parametrize("framing", [{"zoom": [1, 1.6]}, {"zoom": [0.7, 1.6], "crop": [48, 72]}])
def test_each_view_lies_on_its_label_and_a_frame_has_so_many(tmp_path, cache, monkeypatch, framing):
    monkeypatch.setattr("rgbx.training.cached_encoder.code_digest", lambda *_: "")
    reader = ShardReader(striped(tmp_path, range(4)), "train")
    settings = TrainSettings(cached_views=20, passes_per_epoch=60, **framing)
    inputs = reader.manifest.inputs.model_copy(update={"rgb_mean": [0] * 3, "rgb_std": [100] * 3})
    setup = FrameSetup(1, (48, 72), inputs, settings, CPU)
    views = CachedViews(reader, setup, CachedEncoder(Unchanged(), CPU, torch.float32, 1))
    plan, seen = EpochSampler(settings, reader)(1), set()
    for number, loaded in enumerate(views.load(plan)):
        rgb, label = views.prepare(loaded, plan.select(number, slice(None)))
        assert (rgb[:, 0].round() == label)[label != IGNORE].float().mean() > 0.96
        seen |= {one.numpy().tobytes() for one in label}
    assert len(list(cache.iterdir())) == 20
    assert any(IGNORE in np.frombuffer(one, np.int64) for one in seen) == ("crop" in framing)
    for frame in reader:
        assert {a.astype(np.int64).tobytes() for a in (frame.label, frame.label[:, ::-1])} <= seen


def test_below_a_zoom_of_one_the_views_shrink_and_the_first_is_the_whole_frame(tmp_path, cache):
    shards = striped(tmp_path, [0])
    training = Training(job("vitfuse", cached_views=1, zoom=[5 / 6, 2], flip=False), shards, CPU)
    plan = EpochSampler(training.settings, reader := ShardReader(shards, "train"))(1)
    [loaded] = training.frames.load(plan)
    *_, labels = training.frames.prepare(loaded, plan.select(0, slice(None)))
    assert np.array_equal(labels[0], reader[0].label[::12, ::12].repeat(10, 0).repeat(10, 1))


def test_the_weights_are_the_same_whatever_the_cache_holds(scene_shards, cache, encoded):
    def trained(**settings):
        encoded.clear()
        own = job("vitfuse", epochs=3, cached_views=48, jitter=0.5, short_side=48, **settings)
        return train(own, scene_shards["mfnet"])[1], len(encoded)

    expected, passes = trained()
    assert passes == len(list(cache.iterdir()))
    warm, passes = trained()
    assert same_weights(warm, expected) and passes == 0
    for file in list(cache.iterdir())[:5]:
        file.write_bytes(file.read_bytes()[:-999])
    mended, passes = trained()
    assert same_weights(mended, expected) and passes == 5
    shutil.rmtree(cache)
    assert same_weights(trained(feature_cache_gb=0)[0], expected)
    assert not cache.exists()


def test_validation_scores_as_without_the_cache(scene_shards, cache):
    from rgbx.evaluation.evaluate import evaluate
    from rgbx.inference.backends.eager import EagerSegmenter

    settings = job("vitfuse", epochs=6, cached_views=16, learning_rate=0.01, keep="last")
    config, network, curves = train(settings, scene_shards["mfnet"])
    scores = evaluate(
        EagerSegmenter(config, network, CPU), ShardReader(scene_shards["mfnet"], "val")
    )
    assert curves[-1]["working_val_miou"] == pytest.approx(scores.headline()["miou"], abs=0.1)
    assert curves[-1]["working_val_miou"] > 30


def test_only_what_changes_the_features_computes_them_again(tmp_path, cache, encoded):
    from timm import create_model

    for name in ("first", "other"):
        save_file(create_model("test_vit").state_dict(), tmp_path / name)

    def passes(shards, weights="first", network=None, **settings):
        encoded.clear()
        own = {"architecture": architecture("vitfuse", **network or {})}
        own["pretrained"] = str(tmp_path / weights)
        train(
            job("vitfuse", cached_views=1, zoom=[1, 1], **settings).model_copy(update=own), shards
        )
        return len(encoded)

    shards = striped(tmp_path / "a", range(4))
    assert passes(shards) == 4
    assert passes(shards, seed=1, learning_rate=0.1, network={"width": 24}) == 0
    assert passes(striped(tmp_path / "b", range(8), shift=1)) == 4  # other labels, more frames
    assert passes(striped(tmp_path / "held", range(8), val_fraction=0.5)) == 0
    assert passes(shards, "other") == 4
    assert passes(shards, network={"blend": 0.3}) == 4
    assert passes(shards, network={"depths": [0.5, 1]}) == 4
    assert passes(shards, network={"stride": 12}) == 4
    assert passes(shards, short_side=40) == 4
    assert passes(striped(tmp_path / "c", range(4), zero_is_missing=True)) == 4


def train_as_a_worker(rank, workers, shards, folder):
    distributed.init_process_group(
        "gloo", (folder / "meet").as_uri(), world_size=workers, rank=rank
    )
    torch.set_num_threads(1)
    _, network, _ = train(job("vitfuse", epochs=2, cached_views=1, short_side=48), shards)
    save_file(
        {name: one.contiguous() for name, one in network.named_parameters()}, folder / str(rank)
    )


@pytest.mark.slow
def test_two_workers_fill_one_cache_and_learn_the_same_decoder(scene_shards, tmp_path, cache):
    in_processes(train_as_a_worker, ("02", "12"), scene_shards["mfnet"], tmp_path)
    first, second = (load_file(tmp_path / rank) for rank in "01")
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    frames = sum(len(ShardReader(scene_shards["mfnet"], split)) for split in ("train", "val"))
    assert len(list(cache.iterdir())) == frames


def test_fine_tuning_keeps_the_stored_vit_and_so_its_features(
    scene_shards, tmp_path, cache, encoded
):
    first = job("vitfuse", epochs=4, cached_views=1, learning_rate=0.01, short_side=48)
    config, network, curves = train(first, scene_shards["mfnet"])
    save_model(tmp_path / "model", config, network)
    encoded.clear()
    second = job("vitfuse", cached_views=1, seed=1, short_side=48)
    second = second.model_copy(update={"pretrained": str(tmp_path / "model")})
    assert train(second, scene_shards["mfnet"])[2][0]["loss"] < curves[0]["loss"] / 1.25
    assert not encoded


def test_a_checkpoint_leaves_the_encoder_out_and_resumes_exactly(scene_shards, cache):
    settings = job("vitfuse", epochs=2, cached_views=32, short_side=48, checkpoint_seconds=0)
    store = MemoryStore()
    _, expected, _ = train(settings, scene_shards["mfnet"], store=store)
    assert b"encoder." not in store.written[-1][1] and b"classifier." in store.written[-1][1]
    earlier = store.as_after(len(store.written) // 2)
    _, resumed, _ = train(settings, scene_shards["mfnet"], store=earlier)
    assert same_weights(resumed, expected)
    assert min(name for name, _ in earlier.written) > store.written[0][0]
    torch.manual_seed(settings.train.seed)
    assert same_weights(settings.architecture.build(9, 1, False).encoder, resumed.encoder)
