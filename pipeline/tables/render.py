"""A built table as Markdown and as CSV."""

import statistics
from collections.abc import Iterable

from pipeline.tables.build import BuiltTable
from rgbx.base.tables import as_csv, as_markdown

TITLES = {
    "miou": "mIoU",
    "macc": "mAcc",
    "pixel_accuracy": "Pixel accuracy",
    "parameters": "Parameters, M",
    "multiply_adds": "Multiply-adds, G",
    "spatial_variance": "Within-class variance of spatial W",
    "context_variance": "Within-class variance of context W",
}
EXACT = ("parameters", "multiply_adds")


def markdown(built: BuiltTable) -> str:
    heading, lines = ["Row"], [[outcome.row.name] for outcome in built.outcomes]
    for column in built.table.columns:
        for shown in _with_papers_mean(built, column):
            heading.append(_title(shown))
            for line, outcome in zip(lines, built.outcomes, strict=True):
                line.append(_cell(shown, [values.get(shown) for values in outcome.values]))
        if any(column in row.published for row in built.table.rows):
            heading.append("Published")
            for line, row in zip(lines, built.table.rows, strict=True):
                line.append(str(row.published.get(column, "")))
    seeds = ", ".join(map(str, built.seeds))
    notes = [
        f"Experiment `{built.experiment}`, {built.split} split of {built.frames} frames, "
        + (f"seeds {seeds}: mean ± standard deviation." if built.seeds[1:] else f"seed {seeds}."),
        "Scored at a single scale"
        + "".join(
            f"; “{outcome.row.name}” at {outcome.protocol}"
            for outcome in built.outcomes
            if outcome.protocol != "single scale"
        )
        + ".",
    ]
    if any("absent" in title for title in heading):
        notes.append(
            "Means are over the classes in the labels. The papers count an absent one as 0."
        )
    verdict = "Splits and settings are the paper's."
    if built.differences:
        listed = "\n".join(f"- {difference}" for difference in built.differences)
        verdict = f"**Not comparable with the published figures:**\n\n{listed}"
    parts = [f"## {built.table.title}", as_markdown([heading, *lines]), "\n".join(notes), verdict]
    return "\n\n".join(parts) + "\n"


def csv(built: BuiltTable) -> str:
    rows = []
    for outcome in built.outcomes:
        row: dict[str, object] = {"row": outcome.row.name}
        for column in built.table.columns:
            for shown in _with_papers_mean(built, column):
                row[shown], row[f"{shown} std"] = _spread(v.get(shown) for v in outcome.values)
            row[f"{column} published"] = outcome.row.published.get(column)
        for name, values in zip(built.classes, zip(*outcome.class_iou, strict=True), strict=True):
            row[f"iou {name}"] = _spread(values)[0]
        rows.append(
            row
            | {
                "experiment": built.experiment,
                "split": built.split,
                "frames": built.frames,
                "protocol": outcome.protocol,
                "seeds": len(built.seeds),
                "differences from the paper": " ".join(built.differences),
                "results": " ".join(outcome.folders),
            }
        )
    return as_csv([list(rows[0]), *(list(row.values()) for row in rows)])


def _with_papers_mean(built: BuiltTable, column: str) -> list[str]:
    """Where a class is absent, the mean as the papers take it stands beside ours."""
    as_zero, values = f"{column}_absent_as_zero", built.outcomes[0].values[0]
    absent = values.get("".join(column.rpartition(".")[:2]) + "absent_classes")
    return [column, as_zero] if absent and as_zero in values else [column]


def _title(column: str) -> str:
    subset, _, measure = column.rpartition(".")
    title = f"{subset.title()} {TITLES[measure.removesuffix('_absent_as_zero')]}".strip()
    return f"{title}, absent as 0" if measure.endswith("zero") else title


def _cell(column: str, values: list[float | None]) -> str:
    mean, deviation = _spread(values)
    digits = 5 if column.endswith("variance") else 1
    if mean is None:
        return "n/a"
    spread = "" if deviation is None or column in EXACT else f" ± {deviation:.{digits}f}"
    return f"{mean:.{digits}f}{spread}"


def _spread(values: Iterable[float | None]) -> tuple[float | None, float | None]:
    present = [value for value in values if value is not None]
    return (
        round(statistics.fmean(present), 6) if present else None,
        round(statistics.stdev(present), 6) if present[1:] else None,
    )
