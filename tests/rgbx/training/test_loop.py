import numpy as np
import pytest
import torch
import torch.distributed as distributed
from safetensors.torch import load_file, save_file

from rgbx import RgbxError
from rgbx.data.shards import ShardReader
from rgbx.frames.preprocessing import resize_label
from rgbx.models.lrfnet.mean_weights import mean_weights
from rgbx.training.loop import Training
from rgbx.training.settings import TrainSettings
from tests.plain import array, enlarge
from tests.processes import in_processes
from tests.raw import pixels, prepared, save
from tests.tiny import CPU, job, same_weights, train


@pytest.mark.parametrize(
    ("model", "dataset", "optimizer"), [("lrfnet", "nyuv2", "ranger"), ("glpnet", "mfnet", "sgd")]
)
def test_the_seed_alone_decides_the_weights(scene_shards, model, dataset, optimizer):
    def network(**settings):
        return train(job(model, optimizer=optimizer, epochs=2, **settings), scene_shards[dataset])[
            1
        ]

    first = network()
    assert same_weights(first, network(cache_gb=0))
    assert not same_weights(first, network(seed=1))


def test_mean_weights_change_the_training_only_through_eta(scene_shards):
    def network(means, eta):
        return train(job("lrfnet", {"eta": eta}, means), scene_shards["mfnet"])[1]

    plain, means = network(None, 0.1), [[0.9] * 9] * 2
    assert same_weights(plain, network(means, 0))
    assert not same_weights(plain, network(means, 0.1))


@pytest.mark.parametrize(("keep", "epoch"), [("best", 2), ("last", 3)])
def test_the_kept_checkpoint(scene_shards, monkeypatch, keep, epoch):
    scores, snapshots = iter([10.0, 30.0, 20.0]), []

    def validate(training, _):
        snapshots.append(training.network.head[1].weight.clone())
        return next(scores)

    monkeypatch.setattr(Training, "_validate", validate)
    config, network, _ = train(job("lrfnet", epochs=3, keep=keep), scene_shards["mfnet"])
    assert config.origin["epoch"] == epoch
    assert torch.equal(network.head[1].weight, snapshots[epoch - 1])


def test_training_never_opens_the_test_split(scene_shards, monkeypatch):
    opened = []
    monkeypatch.setattr(
        "rgbx.training.loop.ShardReader",
        lambda *given: opened.append(given[1]) or ShardReader(*given),
    )
    train(job("glpnet"), scene_shards["nyuv2"])
    assert opened == ["train", "val"]


def test_a_non_finite_loss_names_the_step_and_frames(scene_shards):
    settings = job("glpnet", optimizer="sgd", learning_rate=10, weight_decay=1e30)
    with pytest.raises(RgbxError, match=r"loss is nan at step \d, on the frames 00\d\d, "):
        train(settings, scene_shards["nyuv2"])


def test_length_of_training():
    paper = TrainSettings(epochs=300, batch_size=3, passes_per_epoch=2)
    assert (paper.epoch_count(784), paper.steps_per_epoch(784)) == (300, 522)
    assert TrainSettings(samples=3000, batch_size=4).epoch_count(100) == 30
    assert TrainSettings(samples=10, batch_size=4).epoch_count(100) == 1
    assert TrainSettings(batch_size=8).steps_per_epoch(3) == 1


def test_equation_5_pools_every_training_pixel_of_a_class(scene_shards):
    config, network, _ = train(job("lrfnet", short_side=48), scene_shards["mfnet"])
    reader = ShardReader(scene_shards["mfnet"], "train")
    means = mean_weights(config, network, reader, CPU)
    spec, shares, labels = config.inputs, [], []
    for frame in map(reader.__getitem__, range(len(reader))):
        rgb, x = spec.resample(frame.rgb, frame.x, 0.5)
        pair = ((rgb - spec.rgb_mean) / spec.rgb_std, (x - spec.x_mean) / spec.x_std)
        heads = network.heads(*(torch.tensor(i).float().permute(2, 0, 1)[None] for i in pair))
        shares.append(enlarge(array(torch.cat(heads.attention, 1)[0]), (48, 64)))
        labels.append(resize_label(frame.label, (48, 64)))
    for path, found in enumerate((means.spatial, means.context)):
        expected = [np.array(shares)[:, path][np.array(labels) == c].mean() for c in range(5)]
        assert found[:5] == pytest.approx(expected, abs=1e-6)
        assert found[5:] == [None] * 4


def train_with_frozen_statistics(rank, workers, shards, folder):
    if workers > 1:
        distributed.init_process_group(
            "gloo", (folder / "meet").as_uri(), world_size=workers, rank=rank
        )
    torch.set_num_threads(1)
    training = Training(
        job("glpnet", batch_size=5, optimizer="sgd", learning_rate=0.01), shards, CPU
    )
    # BN's statistics are each worker's own on a CPU; all else must add up to the same step.
    for module in training.network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.eval().train = lambda _: None
    reports = []
    _, network = training.run(reports.append)
    scores = {
        name: torch.tensor(reports[-1].measures[name]) for name in ("loss", "working_val_miou")
    }
    save_file(
        {k: v.contiguous() for k, v in network.state_dict().items()} | scores,
        folder / f"{workers}-{rank}",
    )


@pytest.mark.slow
def test_two_workers_with_uneven_shares_take_the_steps_of_one(scene_shards, tmp_path):
    in_processes(train_with_frozen_statistics, ("01", "02", "12"), scene_shards["mfnet"], tmp_path)
    for rank in (0, 1):
        torch.testing.assert_close(
            load_file(tmp_path / f"2-{rank}"), load_file(tmp_path / "1-0"), atol=1e-5, rtol=1e-3
        )


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_frames_of_mixed_and_odd_sizes(tmp_path, precision):
    for index, size in enumerate([(33, 47), (50, 41), (33, 47), (17, 90), (21, 21), (70, 20)]):
        for folder, image in zip(
            ("rgb", "depth", "labels"), pixels(str(index), np.uint16, size), strict=True
        ):
            save(tmp_path / "set" / folder / f"{index}.png", image)
    prepared(tmp_path / "set", val_fraction=0.3)
    *_, curves = train(job("lrfnet", precision=precision), tmp_path / "set-shards")
    assert 0 < curves[0]["loss"] < 3
    assert 0 < curves[0]["working_val_miou"] < 30  # the labels are noise
