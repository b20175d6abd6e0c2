"""The demo, run once from a built wheel with the real DVC, Ray and MLflow."""

import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.pipeline.shell import CHECKOUT, Shell


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    root = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", root, CHECKOUT]
    subprocess.run(build, check=True, capture_output=True)
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        root / "site",
    ]
    subprocess.run([*install, *root.glob("*.whl")], check=True, capture_output=True)
    Shell(root, root / "site")("rgbx init demo")
    shell = Shell(root / "demo", root / "site")
    output = shell("dvc repro")
    shell("git add dvc.lock && git commit -m Trained")
    return SimpleNamespace(shell=shell, folder=shell.folder, output=output)


@pytest.fixture
def copy(demo, tmp_path):
    """A shell in a copy of the finished demo."""
    return Shell(shutil.copytree(demo.folder, tmp_path / "copy", symlinks=True), demo.shell.site)


@pytest.fixture
def unlogged(copy):
    """The same without MLflow's store, whose artefacts would lie in the original."""
    (copy.folder / "mlflow.db").unlink()
    shutil.rmtree(copy.folder / "mlartifacts")
    return copy


@pytest.fixture(scope="session")
def two_workers(demo, tmp_path_factory):
    """A copy in which GLPNet has been trained and evaluated again, by two workers."""
    folder = tmp_path_factory.mktemp("two") / "copy"
    shell = Shell(shutil.copytree(demo.folder, folder, symlinks=True), demo.shell.site)
    name = "experiments.demo_glpnet"
    stages = shell.stages(
        f"dvc exp run -S {name}.train.epochs=5 -S ++{name}.train.workers=2 "
        f"-S ++{name}.evaluate.workers=2"
    )
    return SimpleNamespace(shell=shell, folder=folder, stages=stages)
