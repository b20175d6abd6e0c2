"""A comparison of two models: as text, as JSON, and as a page of the frames that changed most."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.report.images import TILE_SIDE, Strip, picture
from pipeline.report.templates import write_page
from rgbx.base.tables import as_markdown
from rgbx.data.splits.recordings import recording_id
from rgbx.evaluation.comparison import Change, Comparison, Example
from rgbx.frames.labels import IGNORE
from rgbx.frames.preprocessing import resize_label
from rgbx.frames.visualisation import overlay, viewable

RECORDINGS_SHOWN = 20
MENDED, SPOILT = (70, 140, 230), (240, 120, 60)


def changes_json(comparison: Comparison, page: Path) -> dict[str, Any]:
    def rows(changes: Iterable[Change]) -> list[dict[str, Any]]:
        return [change._asdict() | {"change": change.change} for change in changes]

    overall, (low, high) = comparison.overall, comparison.interval
    return {
        "models": [model.name for model in comparison.models],
        "frames": overall.frames,
        "left_out": comparison.left_out,
        "miou": {
            "a": overall.a,
            "b": overall.b,
            "change": overall.change,
            "low": low,
            "high": high,
        },
        "resampled": comparison.resampled,
        "classes": rows(comparison.by_class()),
        "recordings": rows(comparison.by_recording()),
        "notes": _notes(comparison),
        "page": str(page),
    }


def changes_text(comparison: Comparison, page: Path) -> str:
    first, second = comparison.models
    parts = [f"A: {first.name}\nB: {second.name}", *map(as_markdown, _tables(comparison))]
    return "\n\n".join([*parts, "\n".join([*_findings(comparison), f"Pictures: {page}"])])


def write_changes(comparison: Comparison, out: Path) -> None:
    examples = comparison.examples
    kinds = {
        "Greatest losses": [example for example in examples if example.scores.change < 0],
        "Greatest gains": [example for example in examples[::-1] if example.scores.change > 0],
    }
    write_page(
        "changes.html",
        out,
        title="What changed from A to B",
        models=comparison.models,
        labels=comparison.data.labels,
        findings=_findings(comparison),
        tables=_tables(comparison),
        strips={kind: [_strip(comparison, one) for one in kinds[kind]] for kind in kinds},
    )


def _findings(comparison: Comparison) -> list[str]:
    overall, (low, high) = comparison.overall, comparison.interval
    verdict = "B is better" if low > 0 else "B is worse" if high < 0 else "That may be chance"
    title, seen = comparison.data.title, comparison.left_out
    left_out = f" Left out, as seen in training: {seen}." if seen else ""
    return [
        f"mIoU goes from {overall.a:.2f} to {overall.b:.2f}: {overall.change:+.2f} "
        f"(95%, resampling {comparison.resampled}: {low:+.2f} to {high:+.2f}). {verdict}.",
        f"On {overall.frames} {title} that neither has seen, at one scale.{left_out}",
        *_notes(comparison),
    ]


def _notes(comparison: Comparison) -> list[str]:
    notes, recordings = [], [recording_id(name) for name, _ in comparison.counts]
    if comparison.resampled == "frames":
        notes.append("If these frames are from a video, the interval is too narrow.")
    for name, _, frames in comparison.models:
        assert frames
        if not frames.complete:
            notes.append(f"{name} goes back to a model from before 0.5.0, of unknown frames.")
        if alike := sum(frames.recordings.get(one) == "train" for one in recordings):
            notes.append(f"{alike} frames are of recordings named like some that {name} has seen.")
    return notes


def _tables(comparison: Comparison) -> list[list[list[object]]]:
    def table(title: str, changes: Iterable[Change]) -> list[list[object]]:
        rows: list[list[object]] = [
            [
                one.name or "(no name)",
                one.frames,
                f"{one.a:.2f}",
                f"{one.b:.2f}",
                f"{one.change:+.2f}",
            ]
            for one in changes
        ]
        return [[title, "Frames", "A", "B", "Change"], *rows]

    tables = [table("IoU by class", [*comparison.by_class(), comparison.overall])]
    recordings = sorted(comparison.by_recording(), key=lambda one: -abs(one.change))
    if len(recordings) > RECORDINGS_SHOWN:
        title = f"mIoU of the {RECORDINGS_SHOWN} recordings that changed most"
        tables.append(table(title, recordings[:RECORDINGS_SHOWN]))
    elif any(one.name for one in recordings):
        tables.append(table("mIoU by recording", recordings))
    return tables


def _strip(comparison: Comparison, example: Example) -> Strip:
    scores, frame, labels = example.scores, example.frame, comparison.data.labels
    sensor = comparison.models[1].segmenter.config.inputs.sensor
    rgb, x, _ = viewable(frame, sensor, TILE_SIDE)
    label, a, b = (resize_label(mask, rgb.shape[:2]) for mask in (frame.label, *example.masks))
    changed = np.dstack([rgb.mean(2).astype(np.uint8) // 2] * 3)
    changed[(label != IGNORE) & (a != label) & (b == label)] = MENDED
    changed[(label != IGNORE) & (a == label) & (b != label)] = SPOILT
    images = {
        "RGB": rgb,
        sensor.kind.title(): x,
        "Label": overlay(rgb, label, labels),
        f"A: mIoU {scores.a:.1f}": overlay(rgb, a, labels),
        f"B: mIoU {scores.b:.1f}": overlay(rgb, b, labels),
        "Blue: mended. Orange: spoilt": changed,
    }
    return Strip(frame.name, [(caption, picture(image)) for caption, image in images.items()])
