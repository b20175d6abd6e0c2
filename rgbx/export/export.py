"""Writing a model's exports, and keeping those that do what the PyTorch model does."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from rgbx.base.digests import file_digest
from rgbx.base.errors import RgbxError
from rgbx.base.parallel import ordered_map, processor
from rgbx.base.progress import progress
from rgbx.base.sampling import spread
from rgbx.base.timing import median_ms
from rgbx.data.shards import ShardReader
from rgbx.evaluation.metrics import confusion, score
from rgbx.export.graph import whole_graph
from rgbx.export.quantise import quantise
from rgbx.export.settings import FILES, RECORD_FILE, ExportRecord, ExportSettings, Outcome
from rgbx.frames.pairs import Frame
from rgbx.inference.backends.eager import load_eager
from rgbx.inference.exported import write_export
from rgbx.inference.loading import load
from rgbx.inference.onnx_network import network_as_onnx
from rgbx.inference.segmenter import Segmenter
from rgbx.models.folder import WEIGHTS_FILE

LEAST_EQUAL = {"float32": 99.9, "int8": 90.0}
"""Percent of pixels. INT8 is judged by its mIoU; its bound only catches a broken graph."""
STOCK_FRAMES = 16
TRAINING_FRAMES = 200
"""How many stand in for a validation split that does not exist."""
PYTORCH = "pytorch"


def export(
    model: Path, shards: Path, out: Path, settings: ExportSettings, splits: Sequence[str] = ("val",)
) -> ExportRecord:
    """Fill the empty folder `out`. With INT8, the `splits` are scored too, but decide nothing."""
    reference = load_eager(model, "cpu")  # a GPU's float32 convolutions round to ten bits
    config, train = reference.config, ShardReader(shards, "train")
    manifest = train.manifest
    if (manifest.labels.ids, manifest.labels.classes, manifest.inputs.sensor) != (
        config.labels.ids,
        config.labels.classes,
        config.inputs.sensor,
    ):
        raise RgbxError(f"{shards} holds other classes or another sensor than {model} has.")
    in_float32 = network_as_onnx(config.inputs, reference.network)
    exports: dict[Any, Segmenter] = {}
    for precision in sorted(set(settings.precisions)):
        network = in_float32
        if precision == "int8":
            chosen = ordered_map(train.__getitem__, spread(len(train), settings.calibration_frames))
            pairs = (config.inputs.resample(f.rgb, f.x, config.scale) for f in chosen)
            network = quantise(in_float32, config.inputs.sensor, pairs)
        path = out / FILES[precision]
        write_export(path, whole_graph(config, network, precision))
        exports[precision] = load(path)

    split = "val" if "val" in manifest.splits else "train"
    frames = ShardReader(shards, split) if split == "val" else train
    positions = spread(len(frames), None if split == "val" else TRAINING_FRAMES)
    scores = {split: _compare({PYTORCH: reference, **exports}, frames, positions)}
    # Float32 alone would only repeat the model's own scores.
    others = {*splits} & manifest.splits.keys() - {split} if "int8" in exports else set()
    for other in others:
        reader = ShardReader(shards, other)
        scores[other] = _compare(exports, reader, range(len(reader)))
    sample = [frames[positions[i]] for i in spread(len(positions), STOCK_FRAMES)]
    expected = [reference.class_indices(f.rgb, f.x, f.rgb.shape[:2]) for f in sample]
    outcomes, first, pytorch_miou = {}, sample[0], scores[split][PYTORCH].miou
    for precision, segmenter in exports.items():
        own, path = scores[split][precision], out / FILES[precision]
        stock = _stock_pixels_equal(path, sample, [config.labels.to_ids(mask) for mask in expected])
        refused, equal, loss = None, min(stock, own.pixels_equal), pytorch_miou - own.miou
        if precision == "int8" and loss > settings.int8_margin:
            refused = (
                f"it loses {loss:.2f} points of mIoU on {split}, and export.int8_margin is "
                f"{settings.int8_margin:g}."
            )
        elif equal < LEAST_EQUAL[precision]:
            refused = f"only {equal:.2f}% of its pixels equal those of PyTorch on {split}."
        if refused:
            path.unlink()
        outcomes[precision] = Outcome(
            refused=refused,
            pixels_equal=own.pixels_equal,
            stock_pixels_equal=stock,
            miou={name: found[precision].miou for name, found in scores.items()},
            latency_ms=median_ms(segmenter.class_indices, first.rgb, first.x, first.rgb.shape[:2]),
        )
    record = ExportRecord(
        weights_sha256=file_digest(model / WEIGHTS_FILE),
        generated_scenes=manifest.generated,
        checked_on=split,
        checked_frames=len(positions),
        pytorch_miou=pytorch_miou,
        frame_size=list(first.rgb.shape[:2]),
        hardware=processor(),
        outcomes=outcomes,
    )
    record.write(out / RECORD_FILE)
    return record


class _Score(NamedTuple):
    miou: float
    pixels_equal: float
    """With the first segmenter's masks."""


def _compare(
    segmenters: Mapping[str, Segmenter], frames: ShardReader, positions: Sequence[int]
) -> dict[str, _Score]:
    classes = len(frames.manifest.labels.classes)
    matrices = np.zeros((len(segmenters), classes, classes), np.int64)
    equal = np.zeros(len(segmenters))
    for frame in progress(frames.stream(positions), len(positions), "export"):
        masks = [
            s.class_indices(frame.rgb, frame.x, frame.label.shape) for s in segmenters.values()
        ]
        matrices += [confusion(frame.label, mask, classes) for mask in masks]
        equal += [np.count_nonzero(mask == masks[0]) / mask.size for mask in masks]
    return {
        name: _Score(score(matrix).miou, 100 * share / len(positions))
        for name, matrix, share in zip(segmenters, matrices, equal, strict=True)
    }


def _stock_pixels_equal(path: Path, frames: list[Frame], expected: list[np.ndarray]) -> float:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    masks = (session.run(None, {"rgb": frame.rgb, "x": frame.x})[0] for frame in frames)
    return 100 * float(np.mean([np.mean(a == b) for a, b in zip(masks, expected, strict=True)]))
