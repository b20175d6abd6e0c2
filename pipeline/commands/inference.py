"""Commands for a trained model: predict, export and bench."""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path

from pipeline.commands import AddCommand, add_max_offset_option, add_set_option, positive, seconds
from pipeline.project.paths import Project
from pipeline.registry.fetch import fetched_model
from rgbx.base.errors import RgbxError

FRAMES_WORTH_COMPILING = 2000
"""On a GPU. Fewer are done before the compiled graph would be ready."""


def add_commands(command: AddCommand) -> None:
    predict, export, bench = command(_predict), command(_export), command(_bench)
    stored = "a model folder, or models:/NAME@ALIAS"
    predict.add_argument("model", metavar="MODEL", help=f"an export, {stored}")
    predict.add_argument("rgb", type=Path, metavar="RGB", help="an image, a folder or a video")
    predict.add_argument(
        "x", type=Path, nargs="?", metavar="X", help="thermal or depth; default: RGB's 4th channel"
    )
    predict.add_argument("--overlay", action="store_true", help="also coloured images or a video")
    predict.add_argument("--confidence", action="store_true", help="also each pixel's, as 0 to 255")
    predict.add_argument(
        "--x-unit",
        metavar="UNIT",
        help="mm, cm, m, the metres of one count, celsius or kelvin; default: recognised",
    )
    add_max_offset_option(predict)
    predict.add_argument(
        "--x-start", type=seconds, metavar="SECONDS", help="how much later the second video began"
    )
    predict.add_argument(
        "--field-of-view",
        type=float,
        default=1,
        metavar="SHARE",
        help="along a side, over the training camera's: 0.5 for a crop of half the width; 1",
    )
    predict.add_argument(
        "--backend",
        "--runtime",
        metavar="NAME",
        help="auto, the fastest; or torch, which starts sooner",
    )

    export.add_argument("model", metavar="MODEL", help=stored)
    export.add_argument(
        "--shards", type=Path, metavar="DIR", help="default: those that the model was trained on"
    )
    add_set_option(export, "export.int8_margin=1")
    for parser in (predict, export):
        parser.add_argument("--out", type=Path, required=True, metavar="DIR")
        parser.add_argument("--overwrite", action="store_true", help="replace earlier results")

    bench.add_argument(
        "model", metavar="MODEL", help=f"a model's name, for random weights, {stored}"
    )
    frames = bench.add_mutually_exclusive_group()
    frames.add_argument("--size", type=_size, metavar="HxW", help="of a generated pair; 480x640")
    frames.add_argument("--pair", type=Path, nargs="+", metavar="FILE", help="RGB and X, to use")
    bench.add_argument("--seconds", type=positive, default=20, metavar="N", help="of timing; 20")
    bench.add_argument("--json", action="store_true")
    for parser in (predict, bench):
        parser.add_argument("--device", default="auto", help="auto, cpu or cuda")


def _predict(options: argparse.Namespace) -> int:
    """Write masks for a pair of images, of folders or of videos."""
    from tqdm import tqdm

    from rgbx.frames.interpretation import check_unit_fits
    from rgbx.frames.opening import naming_file
    from rgbx.frames.units import parse_unit
    from rgbx.inference.loading import export_at, load
    from rgbx.prediction.outputs import Outputs
    from rgbx.prediction.run import Prediction

    unit = None if options.x_unit is None else parse_unit(options.x_unit)
    outputs = Outputs(options.out, options.overlay, options.confidence, options.overwrite)
    work = Prediction(options.rgb, options.x, outputs, options.max_offset, options.x_start)
    for note in work.notes:
        print(note)
    with fetched_model(options.model) as model:
        backend = options.backend or "auto"
        if not options.backend and work.length < FRAMES_WORTH_COMPILING and not export_at(model):
            from rgbx.base.hardware import choose_device

            backend = "torch" if choose_device(options.device).type == "cuda" else backend
        segmenter = load(model, options.device, backend, field_of_view=options.field_of_view)
    if unit:
        with naming_file("The second image"):
            check_unit_fits(unit, segmenter.config.inputs.sensor)
    written = work.run(segmenter, unit, lambda text: tqdm.write(f"error: {text}", sys.stderr))
    failed = work.length + len(work.problems) - written
    summary = f"Wrote {written} mask{'' if written == 1 else 's'} to {options.out}"
    print(summary + (f"; {failed} failed." if failed else "."))
    return 1 if failed else 0


def _export(options: argparse.Namespace) -> int:
    """Write a model as ONNX, in float32 and INT8, each checked on its data."""
    from pipeline.config.assignments import parse_assignments
    from rgbx.base.validation import mapping, validate
    from rgbx.experiments.seen import shards_beside, shards_with
    from rgbx.export.placing import check_free, place
    from rgbx.export.settings import ExportSettings
    from rgbx.models.folder import read_config

    assigned = parse_assignments(options.set)
    if foreign := assigned.keys() - {"export"}:
        raise RgbxError(f"--set {min(foreign)}: only keys that start with export. apply here.")
    settings = validate(ExportSettings, mapping(assigned.get("export"), "export"), "export")
    if not settings.precisions:
        raise RgbxError("export.precisions is empty, so there is nothing to write.")
    project = Project.here()
    project.check_outside_registry(options.out)
    check_free(options.out, options.overwrite)
    with fetched_model(options.model) as model:
        config, places = read_config(model), [*shards_beside(model), *project.all_shards()]
        fingerprint = config.data_fingerprint
        shards = options.shards or shards_with(fingerprint, places) or project.shards_now(config)
        if not shards:
            raise RgbxError(
                f"An export is checked on the model's data, and no shards in results/ hold that "
                f"(data {fingerprint[:10]}). Run `dvc pull`, or pass --shards."
            )
        from rgbx.export.export import export

        options.out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=options.out) as folder:
            record = export(model, shards, Path(folder), settings)
            place(Path(folder), options.out, record)
    print(*record.sentences(), sep="\n")
    return 1 if any(outcome.refused for outcome in record.outcomes.values()) else 0


def _bench(options: argparse.Namespace) -> None:
    """Time a model beside plain PyTorch and the stock runtimes."""
    if len(options.pair or []) > 2:
        raise RgbxError("--pair takes an RGB file and the second image's, or one with both.")
    from rgbx.base.hardware import choose_device
    from rgbx.bench.compare import compare, hardware, table
    from rgbx.bench.workload import Workload

    device = choose_device(options.device)
    with fetched_model(options.model) as model:
        workload = Workload.named(str(model))
    pair = workload.read(*options.pair) if options.pair else workload.scene(options.size)
    rows = compare(workload, pair, device, options.seconds)
    size = pair[0].shape[:2]
    working = workload.config.inputs.working_size(size, workload.config.scale)
    if options.json:
        sizes = {"frame_size": size, "working_size": working}
        found = {"hardware": hardware(device), **sizes, "rows": [row._asdict() for row in rows]}
        print(json.dumps(found, indent=1))
    else:
        kind = "A pair" if options.pair else "A generated pair"
        print(
            hardware(device),
            "{} of {}x{}, worked at {}x{}\n".format(kind, *size, *working),
            sep="\n",
        )
        print(table(rows))


def _size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]+)[xX]([0-9]+)", text)
    if not found or not all(16 <= int(side) <= 4096 for side in found.groups()):
        raise argparse.ArgumentTypeError(f"{text!r} is not HEIGHTxWIDTH, each from 16 to 4096")
    return int(found[1]), int(found[2])
