import json
import os
import signal
import subprocess

import numpy as np
import pytest
from PIL import Image

from pipeline.cli import main
from pipeline.config.params import read_params
from rgbx.data.scenes import write_scenes
from tests.raw import write_own


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_init_makes_a_committed_project_without_a_git_identity(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "none"))
    assert main(["init", "demo", "--set", "train.epochs=1", "--set", "mlflow.experiment=x"]) == 0
    params = read_params(tmp_path / "demo/params.yaml")
    assert [params.experiments[name].train.epochs for name in params.selected] == [1, 1, 1]
    assert params.mlflow.experiment == "x"
    assert subprocess.check_output(["git", "-C", "demo", "status", "--porcelain"]) == b""


def test_init_selects_the_demos_that_have_the_recipe(tmp_path):
    assert main(["init", "demo", "--recipe", "paper"]) == 0
    assert read_params(tmp_path / "demo/params.yaml").selected == ["demo_lrfnet", "demo_glpnet"]


def test_init_writes_what_it_works_out_about_own_data(tmp_path):
    write_own(tmp_path / "my data", ["a_1", "a_2", "b_1"], "depth", np.float32)
    assert main(["init", "project", "--data", "my data"]) == 0
    params = read_params(tmp_path / "project/params.yaml")
    assert params.selected == list(params.experiments) == ["own_vitfuse"]
    assert [sweep.experiment for sweep in params.sweeps.values()] == ["own_vitfuse"]
    experiment = params.experiments["own_vitfuse"]
    data = experiment.data
    assert (experiment.recipe, data.path) == ("tuned", str(tmp_path / "my data"))
    assert (data.x_kind, data.x_unit, data.split_by, data.label_ids) == (
        "depth",
        "m",
        "recording",
        [0, 1, 2, 3],
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("init new --set train.epoch=1", "Did you mean 'epochs'?"),
        ("init new --set epochs", "write KEY=VALUE"),
        ("init new --recipe quik", "Did you mean 'quick'?"),
        ("init new --model glpnett", "Did you mean 'glpnet'?"),
        ("init new --set network.backbone=test_vit", "has no feature pyramid"),
        ("upgrade", "rgbx init"),
        ("init new --dataset mfnet", "needs --data"),
        ("init new --dataset nyuv2 --data absent", "rgbx download nyuv2"),
        ("init new --dataset mfnt --data set", "Did you mean 'mfnet'?"),
        ("init set/new --data set", "inside its data"),
        ("init new --data set --set data.background=bg", "'bg' is not one of the classes"),
        ("init new --from taken", "holds no model.json"),
        ("init taken", "already holds params.yaml"),
        ("check taken", "in no layout"),
        ("check set --sheet set/rgb/a.png", "exists and is no contact sheet"),
        ("settings x", "rgbx init"),
        ("stage train x", "dvc repro"),
        ("init new --set cluster.address=head:6379", "A cluster needs storage"),
        ("init new --set cluster.address=ray://head:10001", "is not HOST:PORT"),
        ("init new --set cluster.storage=s3://key:secret@bucket", "without credentials"),
        ("table lrfnet-9", "Did you mean"),
        ("report x", "has no results"),
        ("report x --out taken/params.yaml", "give an .html file"),
        ("predict taken set/rgb set/thermal --out masks", "holds no model.json"),
        ("predict taken set/rgb set/thermal --out set/rgb --overwrite", "is an input"),
        ("predict taken set/rgb set/thermal/a.png --out masks", "only one is a folder"),
        ("predict taken set/rgb absent --out masks", "absent does not exist"),
        ("predict taken taken --out masks", "holds no images"),
        ("predict models:/x set/rgb --out masks", "models:/NAME@ALIAS"),
        ("predict models:/x@champion set/rgb --out masks", "run this in its project"),
        ("export taken --out files", "holds no model.json"),
        ("export taken --out files --set export.int8_marign=1", "int8_margin"),
        ("promote x --without-validation", "needs a --reason"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(tmp_path, capsys, arguments, message):
    write_own(tmp_path / "set")
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/params.yaml").write_text("mine")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    assert main(arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_check_counts_frames_as_they_come_and_fails_on_a_problem(tmp_path, capsys):
    write_scenes(tmp_path / "set", "nyuv2", 12, seed=0)
    assert main(["check", "set", "--dataset", "nyuv2", "--json", "--sheet", "good.png"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["splits"], report["held_out"], report["problems"]) == (
        {"train": 12, "test": 3},
        {"val": 1},
        [],
    )
    (tmp_path / "set/test/depth/0013.png").write_text("x")
    assert main(["check", "set", "--dataset", "nyuv2", "--sheet", "good.png"]) == 1
    assert "set/test/depth/0013.png: cannot be decoded" in capsys.readouterr().out


def test_misalignment_shows_on_the_contact_sheet(tmp_path):
    write_scenes(tmp_path / "set", "mfnet", 8, seed=0)
    assert main(["check", "set", "--sheet", "aligned.png"]) == 0
    assert (
        main(
            [
                "check",
                "set",
                "--sheet",
                "shifted.png",
                "--set",
                "data.homography=[[1,0,8],[0,1,0],[0,0,1]]",
            ]
        )
        == 0
    )
    aligned, shifted = (np.asarray(Image.open(f"{name}.png")) for name in ("aligned", "shifted"))
    tiles = np.array_split((aligned != shifted).any((0, 2)), 5)
    assert [tile.mean() > 0.5 for tile in tiles] == [False, True, True, False, True]


def test_check_predict_and_score_need_nothing_that_only_posix_has(folders, tmp_path, monkeypatch):
    write_scenes(tmp_path / "raw", "mfnet", 4, seed=0)
    for name in ("SIGHUP", "SIGKILL"):
        monkeypatch.delattr(signal, name)
    for name in ("fork", "getuid", "killpg", "pread", "sched_getaffinity", "symlink"):
        monkeypatch.delattr(os, name, raising=False)
    assert main(["check", "raw", "--dataset", "mfnet", "--sheet", "sheet.png"]) == 0
    predict = ["predict", str(folders / "mfnet"), "raw/images", "--backend", "torch"]
    assert main([*predict, "--out", "masks"]) == 0
    assert main(["score", "masks", "raw/labels", "--dataset", "mfnet"]) == 0
