"""Running git and DVC in a project."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from rgbx.base.errors import RgbxError


def git(folder: Path, *arguments: str) -> str:
    """Its output, which is empty if it fails."""
    found = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    return found.stdout.strip() if found.returncode == 0 else ""


def add_to_git(path: Path) -> None:
    """So that the user's next commit takes it along, whichever files that names."""
    git(path.parent, "add", "--", path.name)


def run_dvc(folder: Path, *arguments: str) -> str:
    path = os.pathsep.join([os.environ.get("PATH", ""), sysconfig.get_path("scripts")])
    done = subprocess.run(
        [sys.executable, "-m", "dvc", *arguments],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RgbxError(f"`dvc {' '.join(arguments)}` failed: {done.stderr.strip()}")
    return done.stdout.strip()
