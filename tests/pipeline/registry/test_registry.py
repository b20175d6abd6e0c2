import json
import os
import shutil
import subprocess
import sys
import uuid
from unittest.mock import patch

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from pipeline.cli import main
from pipeline.config.params import read_params
from pipeline.registry.history import Decision, champion, champion_before, decisions
from rgbx.experiments.experiment import resolve
from rgbx.models.folder import load_model, save_model
from tests.pipeline.shell import client

NAME = "demo_lrfnet"


class Registry:
    """Version 1 is the demo's model, and is not yet champion."""

    def __init__(self, shell, capsys):
        self.shell, self.capsys, self.results = shell, capsys, shell.folder / "results" / NAME
        self.original = shutil.copytree(self.results / "model", shell.folder / "original")
        self.run("register", NAME)
        self.mlflow = client(shell.folder)

    def run(self, *arguments, status=0):
        found = main(arguments)
        output = "".join(self.capsys.readouterr())
        assert found == status, output
        return output

    def add(self, blind_to=None, rename=None, scores=lambda metrics: metrics):
        """Register another model, as if it had been trained."""
        config, network = load_model(self.original)
        if blind_to is not None:
            with torch.no_grad():
                network.head[1].bias[blind_to] -= 1000
        save_model(self.results / "model", config, network)
        for file in ("model/model.json", "shards/manifest.json") if rename else ():
            self.shell.edit(f"results/{NAME}/{file}", *rename)
        key = json.loads((self.results / "run.json").read_text())["key"]
        self.shell.edit(f"results/{NAME}/run.json", key, uuid.uuid4().hex)
        self.run("stage", "evaluate", NAME)
        metrics = self.results / "metrics.json"
        metrics.write_text(json.dumps(scores(json.loads(metrics.read_text()))))
        self.run("stage", "register", NAME)

    def refused(self, *options):
        """The gates that failed."""
        before = self.champion
        lines = self.run("promote", NAME, *options, status=1).splitlines()
        assert self.champion == before
        assert decisions(self.mlflow, NAME)[-1].action == "refused"
        return [line.split("|")[1].strip() for line in lines if "| FAIL" in line]

    @property
    def champion(self):
        return champion(self.mlflow, NAME)


@pytest.fixture
def registry(unlogged, monkeypatch, capsys):
    monkeypatch.chdir(unlogged.folder)
    monkeypatch.setattr(sys, "path", list(sys.path))  # MLflow puts each model's code in front
    with patch.dict(os.environ):  # and its addresses into the environment
        yield Registry(unlogged, capsys)


def test_promotion_refusal_and_rollback(registry):
    assert registry.champion is None
    assert "no earlier champion" in registry.run("rollback", NAME, status=1)
    registry.run("promote", NAME, "--reason", "first <light>")
    registry.add(blind_to=2)
    assert registry.champion == "1"
    assert registry.refused() == ["mIoU", "Each class"]
    registry.shell.set("promotion", "miou_margin=50")
    assert registry.refused() == ["Each class"]
    registry.shell.set("promotion", "class_margin=100", "latency_ms=0.001")
    assert registry.refused() == ["Latency"]
    registry.shell.set("promotion", "latency_ms=10000")
    assert "| person " in registry.run("promote", NAME)
    assert registry.champion == "2"
    registry.run("rollback", NAME, "--reason", "misses people")
    assert registry.champion == "1"
    assert "no earlier champion" in registry.run("rollback", NAME, status=1)
    history = decisions(registry.mlflow, NAME)
    assert [d.action for d in history] == ["promoted", *["refused"] * 3, "promoted", "rolled back"]
    assert history[0].why.startswith("first <light>")
    assert f"{history[-1].when} {history[-1].who} rolled back to version 1" in registry.run(
        "versions", NAME
    )


def test_a_wrong_record_other_classes_and_a_damaged_model_are_refused(registry):
    registry.run("promote", NAME)
    registry.add(scores=lambda metrics: {"val": metrics["val"] | {"miou": 99.0}})
    assert registry.refused() == ["Recorded score"]
    registry.add(rename=('"car"', '"van"'))
    assert registry.refused() == ["Classes"]
    model_id = registry.mlflow.get_model_version(NAME, "3").source.removeprefix("models:/")
    [weights] = (registry.shell.folder / "mlartifacts").rglob(f"{model_id}/**/model.safetensors")
    weights.write_bytes(weights.read_bytes()[:-100])
    assert registry.refused() == ["Stored model"]
    assert "Its versions: 1, 2, 3" in registry.run("promote", NAME, "--version", "4", status=1)


def test_a_version_without_validation_needs_a_recorded_override(registry):
    override = ("--without-validation", "--reason", "the paper's recipe")
    registry.run("promote", NAME)
    registry.add(blind_to=2)
    assert registry.refused(*override) == ["mIoU", "Each class"]
    registry.add(scores=lambda metrics: {"test": metrics["test"]})
    assert registry.refused() == ["Validation"]
    registry.run("promote", NAME, *override)
    assert (registry.champion, decisions(registry.mlflow, NAME)[-1].without_validation) == (
        "3",
        True,
    )


def test_the_champion_is_traced_and_loaded_without_the_results(registry, tmp_path):
    registry.run("promote", NAME)
    folder = registry.shell.folder
    manifest = json.loads((registry.results / "shards/manifest.json").read_text())
    for gone in ("results", "original", ".dvc/cache"):
        shutil.rmtree(folder / gone)
    origin = YAML(typ="safe").load(registry.run("versions", NAME, "--version", "1"))
    assert origin["git_commit"] == registry.shell("git rev-parse HEAD~").strip()
    assert (origin["data_fingerprint"], origin["uncommitted_changes"]) == (
        manifest["fingerprint"],
        "false",
    )
    written = read_params(folder / "params.yaml").experiments[NAME]
    traced = resolve(NAME, origin["settings"])
    assert traced.as_written() == written.as_written()
    script = (
        f"import mlflow, numpy; mlflow.set_tracking_uri('sqlite:///{folder}/mlflow.db');"
        f"model = mlflow.pyfunc.load_model('models:/{NAME}@champion');"
        "rgb = numpy.zeros((50, 70, 3), 'uint8');"
        "print(model.predict({'rgb': rgb, 'x': rgb[..., 0]}).shape)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"(50, 70)\n"


@given(st.lists(st.sampled_from(["1", "2", "3", "back"]), max_size=12))
def test_each_rollback_undoes_one_promotion(moves):
    stack, history = [], []
    for move in moves:
        current = stack[-1] if stack else None
        earlier = champion_before(history, current or "")
        assert earlier == (stack[-2] if stack[1:] else None)
        if move == current or (move == "back" and not earlier):
            continue
        stack = stack[:-1] if move == "back" else [*stack, move]
        action = "rolled back" if move == "back" else "promoted"
        history.append(
            Decision(action=action, version=stack[-1], previous=current, who="", when="", why="")
        )
