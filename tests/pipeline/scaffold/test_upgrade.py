"""A project that release 0.3.0 has made, under the installed release."""

import json
import shutil
import subprocess

import numpy as np
import pytest

import rgbx
from pipeline.scaffold.carry_over import same_settings
from rgbx.base.digests import file_digest
from rgbx.data.shards import ShardReader
from rgbx.experiments.experiment import resolve
from rgbx.experiments.steps import steps_of
from tests.pipeline.shell import CHECKOUT, Shell, runs, stages_in

RELEASE = "e0131fb"
RESULTS = "results/demo_lrfnet"


@pytest.fixture
def earlier(demo, tmp_path):
    """A shell that runs 0.3.0."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the repository's commit {RELEASE}")
    site = shutil.copytree(demo.shell.site / "bin", tmp_path / "site/bin").parent
    subprocess.run(["tar", "-x", "-C", site], input=archive.stdout, check=True)
    shell = Shell(tmp_path, site)
    # Or it would keep no export on a processor without AVX-512. The files are the same.
    shell.edit(
        "site/rgbx/inference/cpu.py", "OPTIONS = {", 'OPTIONS = {"SNIPPETS_MODE": "DISABLE",'
    )
    shell("rgbx init project --set cluster.cpus_per_worker=1")
    shell.folder = tmp_path / "project"
    return shell


def digests(folder):
    return {path: file_digest(path) for path in folder.rglob("*") if path.is_file()}


def test_upgrading_keeps_edits_results_checkpoints_and_the_registry(demo, earlier):
    earlier.edit("params.yaml", "epochs: 8\n", "epochs: 1  # in a hurry\n")
    earlier.edit("dvc.yaml", "stages:\n", "stages:\n  mine:\n    cmd: echo mine\n")
    finished = earlier.start("dvc repro lrfnet_register")
    assert finished.process.wait(400) == 0, finished.output
    assert "Traceback" not in finished.output, finished.output
    finished.kill()  # 0.3.0 sometimes leaves Ray Train's controller behind
    earlier.set("selected", "lrfnet=[]")  # its results must be kept all the same
    earlier.set("experiments.demo_glpnet", "train.checkpoint_seconds=0.2")
    interrupted = earlier.start("exec dvc repro glpnet_train")
    interrupted.wait_for(lambda: list(earlier.folder.glob(".rgbx/storage/trainings/*/*/step-*")))
    interrupted.kill()
    shell, folder = Shell(earlier.folder, demo.shell.site), earlier.folder
    shell.set("selected", "lrfnet=[demo_lrfnet]")
    shell.set("experiments.demo_glpnet", "train.fusion_rate_factor=1")  # as today's demo has
    written = [(folder / name).read_text() for name in ("params.yaml", "dvc.yaml")]
    stored = digests(folder / RESULTS) | digests(folder / "mlartifacts")

    assert "Run `rgbx upgrade`" in shell("dvc repro configure", succeeds=False)
    assert "the results of 9 stages are kept" in shell("rgbx upgrade")
    assert "kept" not in shell("rgbx upgrade")
    params, stages = ((folder / name).read_text() for name in ("params.yaml", "dvc.yaml"))
    assert params.replace("  vitfuse: []\n", "") == written[0] != params
    kept, added = stages.replace("params.yaml: null", "params.yaml:").split("  vitfuse_prepare:")
    assert kept == written[1] and "vitfuse_register" in added
    output = shell("dvc repro lrfnet_register glpnet_train")
    assert stages_in(output) == ["glpnet_train@demo_glpnet"]
    assert "Resuming at step" in output
    assert shell.weights("demo_glpnet") == demo.shell.weights("demo_glpnet")
    assert [status for _, status, _ in runs(folder)] == ["FINISHED"] * 3
    assert digests(folder / RESULTS) | digests(folder / "mlartifacts") == stored
    for name in ("demo_lrfnet", "demo_glpnet"):
        manifests = (
            place / "results" / name / "shards/manifest.json" for place in (folder, demo.folder)
        )
        assert len(set(map(file_digest, manifests))) == 1  # which hold each shard's digest

    assert "promoted version 1" in shell("rgbx promote demo_lrfnet")
    # The shards that tell an earlier model's frames may go, and so may the database.
    shell(f"mv {RESULTS}/shards shards && rm -r mlflow.db mlartifacts")
    compare = f"rgbx compare models:/demo_lrfnet@champion {RESULTS}/export --split all"
    assert "seen in training: 96" in shell(f"{compare} --data shards")
    shell(f"mv shards {RESULTS}")
    frame = ShardReader(folder / RESULTS / "shards", "test")[0]
    expected = rgbx.load(folder / RESULTS / "model", "cpu", "torch").predict(frame.rgb, frame.x)
    exported = rgbx.load(folder / RESULTS / "export").predict(frame.rgb, frame.x)
    assert np.mean(exported == expected) > 0.999


def test_a_setting_that_has_changed_since_the_last_run_stays_out_of_date(copy):
    """Here the earlier release is the installed one with another loss."""
    site = shutil.copytree(copy.site, copy.folder.parent / "site")
    shell = Shell(copy.folder, site)
    shell.edit(site / "rgbx/training/losses.py", "1.02", "1.03")
    shell.set("experiments.demo_lrfnet", "loss.eta=0.5")
    shell("rgbx upgrade")
    assert list(json.loads(shell("dvc status --json"))) == ["lrfnet_retrain@demo_lrfnet"]


@pytest.mark.parametrize(
    ("written", "earlier_factor", "kept"),
    [(None, None, True), (1, None, True), (0.5, None, False), (None, 1, False), (0.5, 0.5, True)],
)
def test_only_a_users_own_fusion_rate_outdates_a_training(written, earlier_factor, kept):
    train = {} if written is None else {"fusion_rate_factor": written}
    data = {"dataset": "nyuv2", "scenes": 16}
    experiment = resolve("a", {"data": data, "model": "glpnet", "recipe": "quick", "train": train})
    step = steps_of(experiment)["train"]
    earlier = json.loads(json.dumps(step.settings))
    earlier["train"]["fusion_rate_factor"] = earlier_factor
    if earlier_factor is None:
        del earlier["train"]["fusion_rate_factor"]
    assert same_settings(experiment, step, earlier) == kept
