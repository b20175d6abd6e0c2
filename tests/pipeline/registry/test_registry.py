import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from pipeline.cli import main
from pipeline.config.params import read_params
from pipeline.registry.history import Decision, champion_before, decisions
from rgbx.data.splits.frame_list import read_frame_list
from rgbx.experiments.experiment import resolve

NAME = "demo_lrfnet"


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
    assert "Version 2 would be promoted" in registry.run("promote", NAME, "--dry-run")
    assert registry.champion == "1"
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


def test_only_frames_that_the_champion_has_not_seen_are_compared(registry):
    val = read_frame_list(registry.results / "shards").ids()["val"]
    registry.add(seen=val[:20])
    registry.run("promote", NAME)
    assert registry.refused("--version", "1") == ["Unseen frames"]
    registry.shell.set("promotion", "least_frames=4")
    output = registry.run("promote", NAME, "--version", "1", "--dry-run")
    assert "4 of the 24 generated scenes of val" in output
    registry.shell.set("promotion", "least_frames=5")
    registry.run("promote", NAME, "--version", "1", "--without-validation", "--reason", "a need")
    assert decisions(registry.mlflow, NAME)[-1].without_validation


def test_compare_takes_versions_exports_and_experiments(registry):
    recorded = json.loads((registry.results / "metrics.json").read_text())
    registry.add(blind_to=2)
    later = json.loads((registry.results / "metrics.json").read_text())
    export, scenes = f"results/{NAME}/export/model.onnx", f"results/{NAME}/scenes"
    for first, split, options in (
        (f"models:/{NAME}/1", "val", []),
        (export, "test", ["--data", scenes]),
    ):
        assert main(["compare", first, NAME, "--json", "--split", split, *options]) == 0
        found = json.loads(registry.capsys.readouterr().out)
        assert found["frames"] == 24
        assert [found["miou"]["a"], found["miou"]["b"]] == pytest.approx(
            [recorded[split]["miou"], later[split]["miou"]], abs=0.01
        )
        assert found["miou"]["low"] < found["miou"]["change"] < found["miou"]["high"] < 0
        assert min(found["classes"], key=lambda row: row["change"])["name"] == "person"
    assert "Greatest losses" in Path(found["page"]).read_text()
    assert "seen in training: 96" in registry.run("compare", "original", NAME, "--split", "all")
    assert "has other classes" in registry.run("compare", "demo_glpnet", NAME, status=1)
    assert "give an .html" in registry.run("compare", NAME, NAME, "--out", "dvc.lock", status=1)


def test_a_version_never_changes(registry):
    registry.run("promote", NAME)
    stored, tags = registry.stored("@champion"), registry.mlflow.get_model_version(NAME, "1").tags
    assert "export/model.int8.onnx" in stored
    fewer = "export.calibration_frames=2"
    registry.run(
        "export",
        f"models:/{NAME}@champion",
        "--out",
        "files",
        "--set",
        fewer,
        "--set",
        "export.int8_margin=100",
    )
    archived = ("--out", f"registry/{NAME}/version-1/export", "--overwrite")
    assert "is in the registry" in registry.run("export", "original", *archived, status=1)
    assert "Already registered" in registry.run("register", NAME)
    shutil.copyfile("files/model.int8.onnx", registry.results / "export/model.int8.onnx")
    assert f"Registered {NAME} version 2" in registry.run("register", NAME)
    registry.shell.edit(f"results/{NAME}/metrics.json", '"miou": ', '"miou": 1')
    assert f"Registered {NAME} version 3" in registry.run("register", NAME)
    assert f"Already registered: {NAME} version 3" in registry.run("register", NAME)
    assert registry.stored("@champion") == stored
    first = registry.mlflow.get_model_version(NAME, "1")
    assert first.tags == tags
    assert registry.mlflow.get_run(first.run_id).data.metrics["val/miou"] == float(tags["val_miou"])
    changed = {name for name, _ in registry.stored("/3").items() ^ stored.items()}
    assert changed == {"export/model.int8.onnx", "metrics.json"}


def test_the_champion_is_traced_and_loaded_without_the_results(registry, tmp_path):
    registry.run("promote", NAME)
    folder = registry.shell.folder
    manifest = json.loads((registry.results / "shards/manifest.json").read_text())
    for gone in ("results", "original", "registry", ".dvc/cache"):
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
        earlier = champion_before(history, current, "123")
        assert earlier == (stack[-2] if stack[1:] else None)
        if move == current or (move == "back" and not earlier):
            continue
        stack = stack[:-1] if move == "back" else [*stack, move]
        action = "rolled back" if move == "back" else "promoted"
        history.append(
            Decision(action=action, version=stack[-1], previous=current, who="", when="", why="")
        )
