"""Keeping a stage whose DVC was killed from writing beside the next `dvc repro`."""

import os
import signal
import threading
import time
from contextlib import AbstractContextManager, nullcontext, suppress

import psutil

from pipeline.project.paths import Project
from rgbx.base.digests import digest
from rgbx.base.locks import exclusive

SECONDS_TO_WAIT = 120


def end_with_parent() -> None:
    if "DVC_STAGE" not in os.environ:
        return

    def watch() -> None:
        with suppress(psutil.Error, StopIteration):
            # A shell may stand between DVC and the stage.
            dvc = next(p for p in psutil.Process().parents() if "DVC_STAGE" not in p.environ())
            while dvc in psutil.Process().parents():
                time.sleep(0.3)
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def only_process(project: Project, stage: str) -> AbstractContextManager[None]:
    """An orphan may be slow to end, or have lost its DVC before it knew which process that was."""
    if not project.state.is_dir():  # no stage has run here, and it may be no project
        return nullcontext()
    refusal = f"The stage {stage} is running in another process."
    return exclusive(project.state / "locks" / digest(stage), refusal, SECONDS_TO_WAIT)
