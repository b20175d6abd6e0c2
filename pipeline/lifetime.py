"""Ending cleanly: every request to stop takes the path of Ctrl-C."""

import os
import signal
import threading
import time


def stop_as_on_ctrl_c() -> None:
    for request in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(request) != signal.SIG_IGN:  # as under nohup
            signal.signal(request, signal.default_int_handler)


def end_with_parent() -> None:
    """A stage whose DVC was killed would go on writing beside the next `dvc repro`."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)

    if "DVC_STAGE" in os.environ:
        threading.Thread(target=watch, daemon=True).start()
