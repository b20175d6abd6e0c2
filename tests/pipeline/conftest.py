"""The demo, run once from a built wheel with the real DVC, Ray and MLflow."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

HERE = Path(__file__).parent


class Shell:
    """Runs commands in a folder, with the wheel's copy of rgbx first on the path."""

    def __init__(self, folder, site):
        self.folder, self.site, self.listened = folder, site, set()
        self.environment = os.environ | {
            "PATH": os.pathsep.join(
                [str(site / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
            ),
            "PYTHONPATH": os.pathsep.join([str(site), str(HERE / "guard")]),
            "ADDRESS_LOG": str(site.parent / "addresses"),
            **{
                f"GIT_{who}_{what}": "test@localhost"
                for who in ("AUTHOR", "COMMITTER")
                for what in ("NAME", "EMAIL")
            },
        }
        for quietening in ("CI", "PYTEST_CURRENT_TEST"):  # telemetry would be off anyway
            self.environment.pop(quietening, None)

    def __call__(self, command, succeeds=True):
        log = self.site.parent / "output"
        with log.open("w") as output:
            process = psutil.Popen(
                command,
                shell=True,
                cwd=self.folder,
                env=self.environment,
                stdout=output,
                stderr=output,
            )
            while process.poll() is None:
                self._note_listeners(process)
                time.sleep(0.3)
        assert (process.returncode == 0) == succeeds, log.read_text()
        return log.read_text()

    def stages(self, command="dvc repro"):
        return re.findall(r"Running stage '(.*)'", self(command))

    def edit(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new, 1))

    def _note_listeners(self, process):
        with suppress(psutil.Error):
            family = {child.pid for child in process.children(recursive=True)}
            sockets = psutil.net_connections("tcp")
            self.listened |= {
                s.laddr.ip for s in sockets if s.pid in family and s.status == psutil.CONN_LISTEN
            }


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    root = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", root, HERE.parents[1]]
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
