"""Ending cleanly: every request to stop takes the path of Ctrl-C."""

import os
import signal
import threading
import time
from contextlib import suppress


def stop_as_on_ctrl_c() -> None:
    for request in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(request) != signal.SIG_IGN:  # as under nohup
            signal.signal(request, signal.default_int_handler)


def end_with_parent() -> None:
    """A stage whose DVC was killed would go on writing beside the next `dvc repro`."""
    if "DVC_STAGE" not in os.environ:
        return
    import psutil

    def watch() -> None:
        with suppress(psutil.Error, StopIteration):
            # A shell may stand between DVC and the stage.
            dvc = next(p for p in psutil.Process().parents() if "DVC_STAGE" not in p.environ())
            while dvc in psutil.Process().parents():
                time.sleep(0.3)
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
