"""The demo and `rgbx predict` beside a busy program: python -m benchmarks.busy MODEL FOLDER

The busy program is an endless loop on one core. FOLDER holds four-channel frames for MODEL.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from rgbx.base.parallel import processor


@contextmanager
def busy_program() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as loop:
        try:
            yield
        finally:
            loop.kill()


def seconds(commands: dict[str, list[str]], busy: bool) -> dict[str, float]:
    """Of each command, in a new project."""
    found = {}
    with tempfile.TemporaryDirectory() as project, busy_program() if busy else nullcontext():
        subprocess.run(["rgbx", "init", project], check=True, capture_output=True)
        for name, command in commands.items():
            started = time.monotonic()
            subprocess.run(command, cwd=project, check=True, capture_output=True)
            found[name] = time.monotonic() - started
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    inputs = [str(path.resolve()) for path in (options.model, options.folder)]
    commands = {
        "dvc repro": ["dvc", "repro"],
        "rgbx predict": ["rgbx", "predict", *inputs, "--out", "masks"],
    }
    print(processor())
    quiet, busy = seconds(commands, busy=False), seconds(commands, busy=True)
    for name in commands:
        ratio = busy[name] / quiet[name]
        print(f"{name}: {quiet[name]:.1f} s alone, {busy[name]:.1f} s beside it, {ratio:.2f}x")


if __name__ == "__main__":
    main()
