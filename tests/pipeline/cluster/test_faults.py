import errno
import resource
import signal
import subprocess
from contextlib import suppress

import pytest

from pipeline.cluster.storage import StorageFolder
from pipeline.cluster.trainer import _Relay
from pipeline.config.params import read_params
from pipeline.project.paths import Project
from pipeline.stages.runner import StageRunner
from rgbx.base.errors import RgbxError
from rgbx.experiments.steps import steps_of
from tests.pipeline.shell import runs, until

TRAIN = "dvc repro --single-item --force glpnet_train@demo_glpnet"


def checkpointed(shell):
    files = (shell.folder / ".rgbx/storage").glob("trainings/*/checkpoints/step-*")
    return max((int(file.stem.removeprefix("step-")) for file in files), default=0)


def wait_for_a_new_checkpoint(repro, shell):
    before = checkpointed(shell)
    repro.wait_for(lambda: checkpointed(shell) > before)


def test_kills_of_every_kind_cost_neither_a_bit_nor_a_run(demo, unlogged):
    shell = unlogged
    shell.set("experiments.demo_glpnet", "train.checkpoint_seconds=0.2")
    shell("dvc repro configure")

    repro = shell.start(f"exec {TRAIN}")
    wait_for_a_new_checkpoint(repro, shell)
    repro.family("RayTrainWorker")[0].kill()
    repro.wait_for("Resuming at step")
    wait_for_a_new_checkpoint(repro, shell)
    repro.kill()

    repro = shell.start(f"exec {TRAIN}")
    wait_for_a_new_checkpoint(repro, shell)
    repro.ctrl_c()
    until(lambda: not repro.family(), 10)
    assert "Interrupted." in repro.output
    assert "Traceback" not in repro.output
    assert [status for _, status, _ in runs(shell.folder)] == ["KILLED"]

    repro = shell.start(f"exec {TRAIN}")
    wait_for_a_new_checkpoint(repro, shell)
    repro.process.kill()  # DVC alone: its stage must follow it
    repro.process.wait()
    until(lambda: not repro.family(), 20)
    assert repro.output.endswith("Interrupted.\n")

    shell.folder = shell.folder.rename(shell.folder.with_name("moved"))
    assert "Resuming at step" in shell(TRAIN)
    assert shell.weights("demo_glpnet") == demo.shell.weights("demo_glpnet")
    # As after a kill between the training's end and DVC's record of it.
    assert "step/s" not in shell(TRAIN)
    assert shell.weights("demo_glpnet") == demo.shell.weights("demo_glpnet")
    assert runs(shell.folder) == [("demo_glpnet train", "FINISHED", list(range(1, 9)))]
    shell.folder = shell.folder.rename(shell.folder.with_name("copy"))
    shell("rgbx register demo_glpnet")
    assert [path for path in (shell.folder / ".rgbx/storage").rglob("*") if path.is_file()] == []


def test_a_stage_waits_for_an_orphan_that_still_writes_its_output(copy):
    results = copy.folder / "results/demo_glpnet"
    manifest, stage = (results / "shards/manifest.json").read_bytes(), "prepare demo_glpnet"
    orphan = copy.start(f"exec rgbx stage {stage}")
    while len(list(results.glob(".scenes.partial/**/*.png"))) < 10:
        assert orphan.process.poll() is None, orphan.output
    orphan.process.send_signal(signal.SIGSTOP)
    successor = copy.start(f"exec rgbx stage {stage}")
    with suppress(subprocess.TimeoutExpired):
        successor.process.wait(5)
    orphan.process.send_signal(signal.SIGCONT)
    assert copy.finish(orphan) == copy.finish(successor)
    assert (results / "shards/manifest.json").read_bytes() == manifest


def test_changed_settings_data_code_or_weights_make_another_training(copy, monkeypatch):
    project, weights = Project(copy.folder, copy.folder), copy.folder / "backbone.safetensors"

    def digest(*assignments):
        copy.set("experiments.demo_glpnet", *assignments)
        runner = StageRunner.of(project, read_params(project.params), "demo_glpnet")
        return runner.checkpoint_key(steps_of(runner.experiment)["train"])

    seen = [digest()]
    assert digest("train.cache_gb=1", "evaluate.flip=true") == seen[0]
    weights.write_text("one")
    seen += [digest("train.seed=1"), digest("loss.ohem=true"), digest("network.contexts=3")]
    seen.append(digest(f"network.pretrained={weights.name}"))
    weights.write_text("two")
    seen.append(digest())
    copy.edit("results/demo_glpnet/shards/manifest.json", '"fingerprint": "', '"fingerprint": "0')
    seen.append(digest())
    monkeypatch.setattr("rgbx.experiments.step.code_digest", lambda *_: "other code")
    seen.append(digest())
    assert len(set(seen)) == len(seen)


def test_a_write_that_runs_out_of_space_leaves_the_earlier_file(tmp_path):
    folder = StorageFolder(str(tmp_path))
    folder.write("step", b"whole")
    limits, handler = (
        resource.getrlimit(resource.RLIMIT_FSIZE),
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(OSError) as caught:
            folder.write("step", bytes(2**21))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert caught.value.errno == errno.EFBIG
    assert (folder.names(), folder.read("step")) == (["step"], b"whole")


def test_storage_that_cannot_be_written_stops_before_the_first_step(unlogged):
    unlogged.set("cluster", "storage=params.yaml")
    output = unlogged("rgbx stage configure && rgbx stage train demo_glpnet", succeeds=False)
    assert "cannot use cluster.storage" in output
    assert "step" not in output.replace(str(unlogged.folder), "")


def test_restarts_count_in_a_row_and_a_users_error_is_not_tried_again():
    events = []
    relay, died = _Relay(events.append, retries=1), {0: RuntimeError("The actor died")}
    for step in (5, 6):
        relay.after_report(None, [{"step": step}], None)
        relay.after_exception(None, died)
    relay.after_report(None, [{"step": 6}], None)
    with pytest.raises(RgbxError, match="Gave up after 2 tries in a row"):
        relay.after_exception(None, died)
    with pytest.raises(RgbxError, match="mine"):
        _Relay(events.append, retries=9).after_exception(None, died | {1: RgbxError("mine")})
