"""The `rgbx` command."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

import rgbx
from pipeline.commands import Command, data, evidence, inference, project, registry, sweep
from pipeline.project.signals import stop_as_on_ctrl_c

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    stop_as_on_ctrl_c()
    atexit.register(gc.freeze)  # or Python's last collections spend seconds on PyTorch's objects
    if isinstance(sys.stdout, io.TextIOWrapper):  # so that a log shows each line as it comes
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    try:
        return options.run(options) or 0
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (rgbx.RgbxError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rgbx", description=rgbx.__doc__)
    parser.add_argument("--version", action="version", version=rgbx.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Command) -> argparse.ArgumentParser:
        added = commands.add_parser(
            run.__name__.lstrip("_"), help=run.__doc__, description=run.__doc__
        )
        added.set_defaults(run=run)
        return added

    for topic in (project, data, inference, evidence, sweep, registry):
        topic.add_commands(command)
    return parser
