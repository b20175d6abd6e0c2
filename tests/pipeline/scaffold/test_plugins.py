import os
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.scaffold.init import TEMPLATE
from tests.pipeline.shell import CHECKOUT
from tests.raw import write_own


@pytest.fixture
def shell(copy, tmp_path):
    """In a copy of the demo, with the other package installed."""
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
    ]
    package = Path(__file__).with_name("plugin_package")
    subprocess.run(
        [*install, "--target", tmp_path / "plugins", package], check=True, capture_output=True
    )
    copy.environment["PYTHONPATH"] += f"{os.pathsep}{tmp_path / 'plugins'}"
    return copy


def test_another_packages_model_and_layout_go_from_init_to_the_registry(shell, tmp_path):
    raw = write_own(tmp_path / "raw", [f"{run}_{n}" for run in "abc" for n in range(4)])
    for usual, own in (("rgb", "left"), ("thermal", "cam_lwir_0"), ("labels", "truth")):
        (raw / usual).rename(raw / own)
    shell("rgbx init ../own --data ../raw --model plainnet --set network.width=8")
    shell.folder = tmp_path / "own"

    assert "Registered own_plainnet version 1" in shell("dvc repro")
    assert "promoted version 1" in shell("rgbx promote own_plainnet")
    shell("rgbx predict models:/own_plainnet@champion ../raw/left ../raw/cam_lwir_0 --out masks")
    assert len(list((shell.folder / "masks").iterdir())) == 12
    assert "PlainNet, width 8" in (shell.folder / "results/own_plainnet/report.html").read_text()
    [requirements] = (shell.folder / "mlartifacts").rglob("requirements.txt")
    assert "rgbx-plainnet==1.0" in requirements.read_text()

    assert "plainnet-widths" in shell("rgbx table")

    stamp = shell.folder / ".rgbx/settings/own_plainnet/train.json"
    before = stamp.read_text()
    shell.edit("../plugins/plainnet/network.py", "0.1", "0.2")
    shell("dvc repro configure")
    assert stamp.read_text() != before


def test_a_project_goes_on_beside_a_new_model_and_gets_its_stages_by_upgrading(shell):
    shell.edit("dvc.yaml", "stages:\n", "stages:\n  mine:  # kept\n    cmd: echo\n")
    shell.set("experiments.plain", "data={dataset: mfnet, scenes: 8}", "model=plainnet")
    shell("dvc repro configure")
    shell.set("selected", "plainnet=[plain]")
    assert "`rgbx upgrade` adds them" in shell("dvc repro configure", succeeds=False)
    shell("rgbx upgrade")
    assert shell.stages("dvc repro plainnet_prepare")[-1] == "plainnet_prepare@plain"
    assert "mine:  # kept" in (shell.folder / "dvc.yaml").read_text()
    assert "@demo" not in shell("dvc status")


def test_this_repositorys_stages_and_settings_are_those_of_a_new_project(demo):
    assert (CHECKOUT / "dvc.yaml").read_text() == (demo.folder / "dvc.yaml").read_text()
    assert (CHECKOUT / "params.yaml").read_text() == (TEMPLATE / "settings.yaml").read_text()
