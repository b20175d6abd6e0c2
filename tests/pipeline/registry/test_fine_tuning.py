import json

import pytest

from pipeline.cli import main
from pipeline.config.params import read_params
from pipeline.project.paths import Project
from pipeline.stages.configure import configured
from rgbx.base.digests import file_digest
from rgbx.data.scenes import write_scenes
from tests.pipeline.shell import client


def test_init_from_a_registered_model_trains_on_other_classes(copy, demo):
    write_scenes(copy.folder.parent / "raw", "mfnet", 16, seed=1)
    options = "--data ../raw --dataset mfnet --recipe quick --set train.epochs=1"
    copy(f"rgbx init ../new {options} --from models:/demo_glpnet@challenger")
    copy.folder = copy.folder.parent / "new"
    copy("dvc remote add -d shelf ../shelf && dvc push start && git commit -am Remote")
    copy("git clone . ../clone")
    copy.folder = copy.folder.parent / "clone"
    copy("dvc pull start.dvc && dvc repro glpnet_train")
    config = json.loads((copy.folder / "results/mfnet_glpnet/model/model.json").read_text())
    source = demo.folder / "results/demo_glpnet/model/model.safetensors"
    assert config["origin"]["started_from_sha256"] == file_digest(source)
    assert config["architecture"]["settings"]["width"] == 32
    assert len(config["labels"]["classes"]) == 9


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


def test_an_alias_is_followed(unlogged, two_workers, monkeypatch):
    shell = unlogged
    monkeypatch.chdir(shell.folder)
    weights = [shell.weights("demo_glpnet"), two_workers.shell.weights("demo_glpnet")]
    assert weights[0] != weights[1]
    assert main(["register", "demo_glpnet"]) == 0
    shell(f"cp -r {two_workers.folder}/results/demo_glpnet/run.json results/demo_glpnet/")
    (shell.folder / "results/demo_glpnet/model/model.safetensors").write_bytes(weights[1])
    assert main(["register", "demo_glpnet"]) == 0
    network = "network={backbone: test_resnet, width: 32, pretrained: 'models:/demo_glpnet@base'}"
    data = "data={dataset: nyuv2, scenes: 8}"
    shell.set("experiments.next", data, "model=glpnet", "recipe=quick", network)
    shell.set("selected", "glpnet=[next]", "lrfnet=[]", "vitfuse=[]")

    for version, expected in enumerate(weights, 1):
        client(shell.folder).set_registered_model_alias("demo_glpnet", "base", str(version))
        assert "configure" in shell.stages("dvc repro configure")
        watched = shell.folder / ".rgbx/inputs/next/weights/model.safetensors"
        assert watched.read_bytes() == expected
    assert configured(Project.here(), "next").starting_weights.samefile(watched.parent)
