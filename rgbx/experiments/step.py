"""What a step is, and when it is out of date."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rgbx.base.atomic import write_whole
from rgbx.base.digests import digest, file_digest
from rgbx.base.source import code_digest
from rgbx.experiments.pretrained import weights_digest
from rgbx.experiments.results import Results

if TYPE_CHECKING:
    from rgbx.experiments.runner import Runner


class Step(NamedTuple):
    name: str
    run: Callable[["Runner"], None]
    settings: dict[str, Any]
    """Those that can change its result."""
    code: tuple[str, ...] = ()
    """`module:name` of the functions and classes that compute it."""
    inputs: tuple[str, ...] = ()
    """The files that it reads, below the folder of results."""
    trains: bool = False
    """Whether it also reads the starting weights."""
    data_files: tuple[Path, ...] = ()
    """Files of the package, such as a template, that count as its code."""


def fingerprint(step: Step, runner: "Runner | None" = None) -> dict[str, Any]:
    """All that decides a step's result: it is out of date exactly when this changes.

    Without a runner the input files are left out, for DVC, which watches them itself.
    """
    found: dict[str, Any] = {"settings": step.settings, "code": code_digest(*step.code)}
    if step.data_files:
        found["code"] = digest(found["code"], *map(file_digest, step.data_files))
    if runner:
        found["inputs"] = [file_digest(runner.results.folder / name) for name in step.inputs]
        found["weights"] = weights_digest(runner.starting_weights) if step.trains else None
    return found


def run_outdated(runner: "Runner", steps: Iterable[Step]) -> Results:
    """Run those that have not finished with these settings, inputs and code."""
    for step in steps:
        key = digest(fingerprint(step, runner))
        runner = runner.for_step(step, key)
        finished = runner.results.folder / f".{step.name}.finished"
        if not finished.is_file() or finished.read_text() != key:
            finished.unlink(missing_ok=True)
            step.run(runner)
            write_whole(finished, key)
    return runner.results
