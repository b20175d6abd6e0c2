"""A sweep's ranked table and its plot."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from pipeline.config.sweeps import Range, SweepSettings
from pipeline.sweeps.journal import Journal, Trial
from rgbx.base.tables import as_csv, as_markdown

FILES = ("ranking.md", "ranking.csv", "trials.png")
COLOURS = {"winner": "#d9480f", "finished": "#1c64b8", "stopped": "#98a1b0"}
PANELS_IN_A_ROW = 3


def write_summary(journal: Journal, settings: SweepSettings, folder: Path) -> str:
    """Return the Markdown."""
    rows: list[list[object]] = [["Rank", "Trial", *settings.space, "Val mIoU", "Outcome"]]
    for rank, trial in enumerate(journal.ranked(), 1):
        values = (trial.values[key] for key in settings.space)
        score = "" if trial.miou is None else round(trial.miou, 2)
        cells = (v if type(v) in (int, float, str) else json.dumps(v) for v in values)
        rows.append(
            [
                rank,
                trial.number,
                *cells,
                score,
                _outcome(trial) + (", own values" if trial.current else ""),
            ]
        )
    generated = any(
        t.record and t.record.tags["generated_scenes"] == "true" for t in journal.trials
    )
    markdown = (
        f"{as_markdown(rows)}\n\nTrials of `{journal.experiment}`, scored on val"
        f"{' of generated scenes' if generated else ''}. "
        "Stopped ones show mIoU at the working scale.\n"
    )
    if not any(trial.current for trial in journal.trials):
        markdown += "Its own values lie outside the space, and may be better than the winner's.\n"
    (folder / FILES[0]).write_text(markdown, encoding="utf-8")
    (folder / FILES[1]).write_text(as_csv(rows), encoding="utf-8-sig")
    with rc_context({"text.parse_math": False}):
        _plot(journal, settings).savefig(folder / FILES[2], dpi=110)
    return markdown


def as_text(values: dict[str, Any]) -> str:
    return ", ".join(f"{key}={json.dumps(value)}" for key, value in values.items())


def _outcome(trial: Trial) -> str:
    if trial.status == "stopped":
        return "stopped after {:.0f}% at {:.1f}".format(*trial.validations()[-1])
    return f"failed: {trial.error}" if trial.error else trial.status


def _plot(journal: Journal, settings: SweepSettings) -> Figure:
    panels = 1 + len(settings.space)
    rows, columns = -(-panels // PANELS_IN_A_ROW), min(panels, PANELS_IN_A_ROW)
    figure = Figure(figsize=(4.2 * columns, 3.6 * rows), layout="constrained")
    curves, *others = (figure.add_subplot(rows, columns, 1 + i) for i in range(panels))
    curves.set(xlabel="Percent of the training", ylabel="Val mIoU at the working scale")
    for axes, (key, content) in zip(others, settings.space.items(), strict=True):
        axes.set(xlabel=key, ylabel="Val mIoU; the last one, if stopped")
        if isinstance(content, Range):
            axes.set_xscale("log" if content.log else "linear")
            ticks = (np.geomspace if content.log else np.linspace)(content.low, content.high, 4)
            axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
            axes.minorticks_off()
        else:
            axes.set_xticks(range(len(content)), [json.dumps(choice) for choice in content])
            axes.set_xlim(-0.5, len(content) - 0.5)
    shown = [t for t in journal.ranked() if t.status in COLOURS and t.validations()]
    labelled = set()
    for rank, trial in enumerate(shown):
        kind = "winner" if rank == 0 and trial.status == "finished" else trial.status
        style: dict[str, Any] = {
            "color": COLOURS[kind],
            "marker": "o",
            "zorder": len(shown) - rank + 2,
        }
        label = None if kind in labelled else kind
        labelled.add(kind)
        curves.plot(*zip(*trial.validations(), strict=True), label=label, markersize=4, **style)
        score = trial.validations()[-1][1] if trial.miou is None else trial.miou
        for axes, (key, content) in zip(others, settings.space.items(), strict=True):
            value = trial.values[key]
            place = value if isinstance(content, Range) else content.index(value)
            axes.plot(place, score, **style)
            axes.annotate(
                str(trial.number), (place, score), (5, 0), textcoords="offset points", va="center"
            )
    if shown:
        curves.legend(frameon=False)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure
