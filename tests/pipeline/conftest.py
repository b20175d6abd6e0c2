"""The demo, run once from a built wheel with the real DVC, Ray and MLflow."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from filelock import FileLock

from tests.pipeline.shell import CHECKOUT, STORES, Shell


@pytest.fixture(autouse=True)
def no_store_named(monkeypatch):
    for store in STORES:
        monkeypatch.delenv(store, raising=False)


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    """Above the folders of all test processes."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


def made_once(root, name, make):
    """`make` is given a shell in the project `name`, and returns that of its main command."""
    shell, output = Shell(root / name, root / "site"), root / f"{name}.txt"
    with FileLock(root / f"{name}.lock"):
        if not output.exists():
            output.write_text(" ".join([make(shell), "\0", *shell.listened]))
    text, _, listened = output.read_text().partition("\0")
    return SimpleNamespace(
        shell=shell, folder=shell.folder, output=text.rstrip(), listened=set(listened.split())
    )


@pytest.fixture(scope="session")
def demo(root):
    def make(shell):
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
        Shell(root, shell.site)("rgbx init demo --set cluster.cpus_per_worker=1")
        output = shell("dvc repro")
        shell("git add dvc.lock && git commit -m Trained")
        return output

    return made_once(root, "demo", make)


@pytest.fixture
def copy(demo, tmp_path):
    """A shell in a copy of the finished demo."""
    return Shell(shutil.copytree(demo.folder, tmp_path / "copy", symlinks=True), demo.shell.site)


@pytest.fixture
def unlogged(copy):
    """The same with nothing logged or registered."""
    (copy.folder / "mlflow.db").unlink()
    for folder in ("mlartifacts", "registry"):
        shutil.rmtree(copy.folder / folder)
    return copy


@pytest.fixture(scope="session")
def two_workers(root, demo):
    """A copy in which GLPNet has been trained and evaluated again, by two workers."""

    def make(shell):
        shutil.copytree(demo.folder, shell.folder, symlinks=True)
        name = "experiments.demo_glpnet"
        return shell(
            f"dvc exp run -S {name}.train.epochs=5 -S ++{name}.train.workers=2 "
            f"-S ++{name}.evaluate.workers=2 -S '++{name}.export.precisions=[]'"
        )

    return made_once(root, "two_workers", make)
