"""Workers as plain processes that meet over gloo, without Ray."""

import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]


def in_processes(function, places, *paths):
    """Call `function(rank, workers, *paths)` for each place, such as "02", all at once."""
    module = ".".join(
        Path(function.__code__.co_filename).relative_to(CHECKOUT).with_suffix("").parts
    )
    script = (
        f"import sys, pathlib; from {module} import {function.__name__} as f;"
        "f(*map(int, sys.argv[1:3]), *map(pathlib.Path, sys.argv[3:]))"
    )
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", script, *place, *paths],
            env=environment,
            cwd=CHECKOUT,
        )
        for place in places
    ]
    assert [process.wait(200) for process in processes] == [0] * len(places)
