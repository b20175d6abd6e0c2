"""Commands for raw data: check and download."""

import argparse
from pathlib import Path

from pipeline.commands import AddCommand, add_dataset_option, add_set_option


def add_commands(command: AddCommand) -> None:
    check = command(_check)
    source = check.add_mutually_exclusive_group(required=True)
    source.add_argument("path", type=Path, nargs="?", metavar="PATH", help="a folder or zip file")
    source.add_argument(
        "--experiment", metavar="NAME", help="check the data of this experiment in params.yaml"
    )
    check.add_argument("--json", action="store_true", help="print JSON")
    check.add_argument(
        "--sheet",
        type=Path,
        metavar="FILE.png",
        help="the contact sheet; default: a temporary file",
    )
    add_dataset_option(check)
    add_set_option(check, "data.x_kind=depth")

    download = command(_download)
    download.add_argument("dataset", choices=("nyuv2", "sunrgbd"))
    download.add_argument("folder", type=Path, metavar="FOLDER")
    download.add_argument(
        "--mirror", metavar="URL", help="a folder on a server that has the same files"
    )


def _check(options: argparse.Namespace) -> int:
    """Read a data set whole, list every problem, and draw a contact sheet."""
    from pipeline.commands.check import run_check

    return run_check(
        options.path, options.experiment, options.dataset, options.set, options.sheet, options.json
    )


def _download(options: argparse.Namespace) -> None:
    """Fetch NYU-Depth v2 or SUN RGB-D from its authors."""
    from rgbx.data.download import DOWNLOADS, download

    download(DOWNLOADS[options.dataset], options.folder, options.mirror)
    print(f"{options.dataset} is in {options.folder}")
