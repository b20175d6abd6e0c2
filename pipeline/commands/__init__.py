"""The commands, by topic. Each imports what it needs when it runs, so `--help` answers at once."""

import argparse
from collections.abc import Callable

Command = Callable[[argparse.Namespace], int | None]
AddCommand = Callable[[Command], argparse.ArgumentParser]
"""Names a command after its function, and returns the parser for its arguments."""
LONGEST_SECONDS = 4 * 10**9
"""One clock may count from 1970, and another from its boot."""


def add_set_option(parser: argparse.ArgumentParser, example: str) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help=f"a setting, such as {example}; may be repeated",
    )


def add_dataset_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dataset",
        metavar="NAME",
        help="mfnet, pst900, nyuv2 or sunrgbd; without it, your own data",
    )


def add_max_offset_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-offset",
        type=duration,
        metavar="SECONDS",
        help="between images that pair by time; default: half the slower period, at most 0.05",
    )


def seconds(text: str) -> float:
    if not abs(float(text)) <= LONGEST_SECONDS:
        raise argparse.ArgumentTypeError(f"give at most {LONGEST_SECONDS:,} seconds")
    return float(text)


def duration(text: str) -> float:
    if seconds(text) <= 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not above 0")
    return float(text)


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 10_000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 10,000")
    return int(text)
