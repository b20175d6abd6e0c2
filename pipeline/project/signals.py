"""Ending cleanly: every request to stop takes the path of Ctrl-C."""

import signal


def stop_as_on_ctrl_c() -> None:
    for name in ("SIGTERM", "SIGHUP"):
        request = getattr(signal, name, None)  # Windows lacks the second
        if request and signal.getsignal(request) != signal.SIG_IGN:  # as under nohup
            signal.signal(request, signal.default_int_handler)
