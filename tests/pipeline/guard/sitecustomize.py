"""Loaded into every Python process of the end-to-end tests.

It records each address that the process would reach, and refuses all but loopback. The
folders in HIDDEN_FOLDERS are closed to it, as the driver's disk is to another machine.
"""

import atexit
import gc
import os
import sys

LOOPBACK = ("127.0.0.1", "::1", "localhost")
HIDDEN = tuple(filter(None, os.environ.get("HIDDEN_FOLDERS", "").split(os.pathsep)))


def watch(event, arguments):
    if event == "open" and HIDDEN and str(arguments[0]).startswith(HIDDEN):
        raise FileNotFoundError(f"{arguments[0]} is on another machine")
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname") and arguments[0]:
        host = arguments[0]
    else:
        return
    with open(os.environ["ADDRESS_LOG"], "a") as log:
        log.write(f"{host}\n")
    if host not in LOOPBACK:
        raise OSError(f"{host} is not this machine")


sys.addaudithook(watch)
gc.set_threshold(100_000)  # these processes spend most of their time importing, and a fifth less so
atexit.register(gc.freeze)
