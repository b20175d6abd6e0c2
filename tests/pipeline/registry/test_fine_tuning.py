import json

import pytest

from pipeline.cli import main
from pipeline.config.params import read_params
from pipeline.project.paths import Project
from pipeline.stages.configure import configured
from pipeline.stages.plan import plan_training
from rgbx.base.digests import file_digest
from rgbx.data.scenes import write_scenes
from tests.pipeline.shell import client


def test_init_from_a_registered_model_trains_on_other_classes(copy, demo):
    write_scenes(copy.folder.parent / "raw", "mfnet", 16, seed=1)
    options = "--data ../raw --dataset mfnet --recipe quick --set train.epochs=1"
    copy(f"rgbx init ../new {options} --from models:/demo_glpnet@challenger")
    copy.folder = copy.folder.parent / "new"
    copy("dvc repro glpnet_train")
    config = json.loads((copy.folder / "results/mfnet_glpnet/model/model.json").read_text())
    source = demo.folder / "results/demo_glpnet/model/model.safetensors"
    assert config["origin"]["started_from_sha256"] == file_digest(source)
    assert config["architecture"]["settings"]["width"] == 32
    assert len(config["labels"]["classes"]) == 9


def test_an_alias_is_followed(copy, monkeypatch):
    monkeypatch.chdir(copy.folder)
    mlflow = client(copy.folder)
    version = mlflow.get_model_version("demo_glpnet", "1")
    mlflow.create_registered_model("base")
    mlflow.create_model_version("base", version.source, version.run_id)
    mlflow.set_registered_model_alias("base", "champion", "1")
    copy.set("experiments.demo_glpnet", "network.pretrained=models:/base@champion")
    assert main(["stage", "configure"]) == 0
    linked = copy.folder / ".rgbx/inputs/demo_glpnet/weights"
    assert (linked / "model.safetensors").read_bytes() == copy.weights("demo_glpnet")
    plan = plan_training(configured(Project.here(), "demo_glpnet"), "train")
    assert plan.weights.samefile(linked)
    copy("dvc repro configure")
    assert "configure" in copy.stages("dvc repro configure")


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ("results/demo_glpnet/model", "this training would replace"),
        ("models:/demo_glpnet@challenger", "each run would move this alias"),
        ("results/demo_lrfnet/model", "is lrfnet, not glpnet"),
        ("results/demo_lrfnet/model/model.safetensors", "Give its folder"),
        ("results/demo_lrfnet", "holds no model.json"),
        ("results/demo_lrfnet/modle", "does not exist"),
        ("models:/demo_glpnet/7", "has no version 7"),
    ],
)
def test_a_bad_start_is_refused_before_any_work(copy, monkeypatch, capsys, start, message):
    monkeypatch.chdir(copy.folder)
    copy.set("experiments.demo_glpnet", f"network.pretrained={start}")
    assert read_params(copy.folder / "params.yaml").experiments["demo_glpnet"].pretrained == start
    assert main(["stage", "configure"]) == 1
    assert message in capsys.readouterr().err
