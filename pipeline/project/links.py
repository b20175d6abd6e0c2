"""Links in .rgbx/ through which DVC watches installed code and the user's files.

dvc.yaml and dvc.lock then hold no path of one machine.
"""

import os
import uuid
from pathlib import Path

from pipeline.project.paths import Project, link_to
from rgbx.base.errors import RgbxError
from rgbx.base.source import PACKAGES, package_folder
from rgbx.frames.files import list_files


def run(project: Project) -> None:
    """The `link` stage."""
    link_code(project)
    set_recheck(project, False)
    clone = project.state / "clone"
    if not clone.exists():
        clone.write_text(uuid.uuid4().hex)


def link_code(project: Project) -> None:
    for package in PACKAGES:
        link(project, f"code/{package}", package_folder(package))


def set_recheck(project: Project, wanted: bool) -> None:
    """If wanted, DVC finds this output of `link` changed, and configures again on its next run."""
    (project.state / "recheck").write_text("yes" if wanted else "no")


def link(project: Project, name: str, target: Path | None) -> None:
    """Without a target, a file that never changes."""
    path = project.state / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if target is None:
        path.write_text("none")
    elif not target.exists():  # `--allow-missing` allows for an absent link, not a broken one
        return
    elif target.is_relative_to(project.root):
        link_to(path, target)
    else:
        path.symlink_to(target)


def describe_linked_folders(project: Project, name: str, data: Path | None) -> None:
    """DVC does not look into linked folders. If the data holds any, write its files' states."""
    path = project.state / name
    if data and not data.exists():
        path.unlink(missing_ok=True)
    elif data and any(Path(top, n).is_symlink() for top, names, _ in os.walk(data) for n in names):
        states = ((key, os.stat(file.name)) for key, file in list_files(data).items())
        path.write_text(ascii([(key, state.st_size, state.st_mtime_ns) for key, state in states]))
        set_recheck(project, True)
    else:
        path.write_text("none")


def check_apart(project: Path, data: Path) -> None:
    """DVC would otherwise take every result for a change in the data."""
    if project.resolve().is_relative_to(data.resolve()):
        raise RgbxError(f"The project lies inside its data, {data}. Keep them in separate folders.")
