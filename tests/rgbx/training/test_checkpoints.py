import errno

import pytest
import torch
import torch.distributed as distributed

from rgbx.training.checkpoints import CheckpointSaver
from rgbx.training.loop import Training
from tests.processes import in_processes
from tests.raw import with_a_block_zeroed
from tests.tiny import CPU, VARIED, MemoryStore, job, record_steps, same_weights, train

TIMINGS = ("frames_per_second", "data_wait_percent")


@pytest.fixture(autouse=True)
def at_every_step(monkeypatch):
    monkeypatch.setattr(CheckpointSaver, "due", lambda _: True)


def untimed(curves):
    return [{k: v for k, v in point.items() if k not in TIMINGS} for point in curves]


@pytest.mark.parametrize(
    ("model", "optimizer", "precision"),
    [
        ("lrfnet", "ranger", "float32"),
        ("lrfnet", "adamw", "bfloat16"),
        ("glpnet", "sgd", "float32"),
    ],
)
@pytest.mark.slow
def test_resuming_anywhere_gives_the_same_weights_and_curves(
    scene_shards, model, optimizer, precision
):
    varied = VARIED if optimizer == "adamw" else {}
    settings = job(
        model, optimizer=optimizer, precision=precision, epochs=3, short_side=48, **varied
    )
    store = MemoryStore()
    config, network, curves = train(settings, scene_shards["mfnet"], CPU, store)
    assert sorted(store.files) == ["step-000000011.safetensors", "step-000000012.safetensors"]
    for step in (1, 4, 7, 12):  # an epoch has four
        earlier = store.as_after(step)
        resumed = train(settings, scene_shards["mfnet"], CPU, earlier)
        assert len(earlier.written) == 12 - step
        assert (resumed[0], untimed(resumed[2])) == (config, untimed(curves))
        assert same_weights(resumed[1], network)


def test_the_best_weights_so_far_survive_a_restart(scene_shards, monkeypatch):
    monkeypatch.setattr(Training, "_validate", lambda training, _: 50.0 - len(training.history))
    settings, store = job("glpnet", epochs=2, short_side=48), MemoryStore()
    _, network, _ = train(settings, scene_shards["mfnet"], CPU, store)
    config, resumed, _ = train(settings, scene_shards["mfnet"], CPU, store.as_after(6))
    assert config.origin["epoch"] == 1
    assert same_weights(resumed, network)


def test_a_checkpoint_resumes_in_float16_and_the_training_says_how_it_runs(scene_shards):
    store, reports = MemoryStore(), []
    train(job("glpnet", short_side=48), scene_shards["mfnet"], CPU, store)
    training = Training(
        job("glpnet", short_side=48, precision="float16"), scene_shards["mfnet"], CPU
    )
    config, _ = training.run(reports.append, store.as_after(3))
    assert config.origin["precision"] == "float16"
    assert [report.message for report in reports if report.message] == [
        f"Training on {config.origin['device']}, in float16.",
        "Resuming at step 3 of 4.",
    ]


@pytest.mark.parametrize("damage", [lambda content: content[:-9], with_a_block_zeroed])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(scene_shards, damage):
    settings, store, reports = job("glpnet", short_side=48), MemoryStore(), []
    _, network, _ = train(settings, scene_shards["mfnet"], CPU, store)
    store = store.as_after(3)
    store.files["step-000000003.safetensors"] = damage(store.files["step-000000003.safetensors"])
    _, resumed = Training(settings, scene_shards["mfnet"], CPU).run(reports.append, store)
    assert "Resuming at step 2 of 4." in [report.message for report in reports]
    assert same_weights(resumed, network)


def test_a_full_disk_keeps_the_earlier_checkpoints_and_the_training(scene_shards):
    class Filling(MemoryStore):
        def write(self, name, content):
            if len(self.written) == 2:
                raise OSError(errno.ENOSPC, "No space left on device")
            super().write(name, content)

    store, reports = Filling(), []
    Training(job("glpnet", short_side=48), scene_shards["mfnet"], CPU).run(reports.append, store)
    assert store.files == dict(store.written)
    assert sum("No space left" in report.message for report in reports) == 2
    assert reports[-1].step == 4


def resume_among_workers(rank, workers, shards, folder):
    distributed.init_process_group(
        "gloo", (folder / "meet").as_uri(), world_size=workers, rank=rank
    )
    torch.set_num_threads(1)
    CheckpointSaver.due = lambda _: True
    settings, store = job("lrfnet", batch_size=7, epochs=3, short_side=48), MemoryStore()
    _, network, curves = train(settings, shards, CPU, store)
    stores = [store.as_after(3)]
    distributed.broadcast_object_list(stores)
    steps = record_steps()
    _, resumed, later = train(settings, shards, CPU, stores[0])
    assert len(steps) == 3  # of six
    assert untimed(later) == untimed(curves)
    assert same_weights(resumed, network)


@pytest.mark.slow
def test_three_workers_resume_exactly(scene_shards, tmp_path):
    in_processes(resume_among_workers, ("03", "13", "23"), scene_shards["mfnet"], tmp_path)
