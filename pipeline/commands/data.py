"""Commands for raw data: check, extract, align and download."""

import argparse
import sys
from pathlib import Path

from pipeline.commands import (
    AddCommand,
    add_dataset_option,
    add_max_offset_option,
    add_set_option,
    duration,
    seconds,
)


def add_commands(command: AddCommand) -> None:
    check, align = command(_check), command(_align)
    for parser in (check, align):
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument(
            "path", type=Path, nargs="?", metavar="PATH", help="a folder or zip file"
        )
        source.add_argument("--experiment", metavar="NAME", help="take its data from params.yaml")
        parser.add_argument("--json", action="store_true", help="print JSON")
        parser.add_argument(
            "--sheet",
            type=Path,
            metavar="FILE.png",
            help="the contact sheet; default: a temporary file",
        )
        add_dataset_option(parser)
        add_set_option(parser, "data.x_kind=depth")
    check.add_argument("--frames", action="store_true", help="list every pair and its split")

    extract = command(_extract)
    extract.add_argument("bag", type=Path, metavar="BAG", help="a file, or a ROS 2 bag's folder")
    extract.add_argument("--out", type=Path, required=True, metavar="DIR")
    for option in ("--rgb", "--x"):
        extract.add_argument(option, metavar="TOPIC", help="default: the only one that fits")
    extract.add_argument("--x-kind", choices=("thermal", "depth"), help="default: by the topic")
    extract.add_argument("--every", type=duration, metavar="SECONDS", help="default: every pair")
    add_max_offset_option(extract)
    extract.add_argument(
        "--x-ahead", type=seconds, metavar="SECONDS", help="of the second camera's clock"
    )

    download = command(_download)
    download.add_argument("dataset", choices=("nyuv2", "sunrgbd"))
    download.add_argument("folder", type=Path, metavar="FOLDER")
    download.add_argument(
        "--mirror", metavar="URL", help="a folder on a server that has the same files"
    )


def _check(options: argparse.Namespace) -> int:
    """Read a data set whole, list every problem, and draw a contact sheet."""
    from pipeline.commands.check import run_check

    return run_check(options)


def _align(options: argparse.Namespace) -> int:
    """Find data.homography from the frames themselves, and draw before and after."""
    from pipeline.commands.align import run_align

    return run_align(options)


def _extract(options: argparse.Namespace) -> int:
    """Write a ROS bag's paired images into folders."""
    from rgbx.data.bags.extract import Extraction

    work = Extraction(
        options.bag,
        options.out,
        options.rgb,
        options.x,
        options.x_kind,
        options.every,
        options.max_offset,
        options.x_ahead,
    )
    pairs = work.run()
    print(*work.notes, f"Wrote {pairs} pair{'' if pairs == 1 else 's'} to {options.out}.", sep="\n")
    for fault in work.faults:
        print(f"error: {fault}", file=sys.stderr)
    return 1 if work.faults else 0


def _download(options: argparse.Namespace) -> None:
    """Fetch NYU-Depth v2 or SUN RGB-D from its authors."""
    from rgbx.data.download import DOWNLOADS, download

    download(DOWNLOADS[options.dataset], options.folder, options.mirror)
    print(f"{options.dataset} is in {options.folder}")
