"""The `quick` recipes, and what their parts are worth: python -m benchmarks.recipe STUDY DATA

Each row is trained and scored on the real frames in DATA, by the steps that `dvc repro` runs, once
for each seed. The runs have a core each, and share the GPU if there is one. Finished ones are kept
in `--out`. It needs no Ray.
"""

import argparse
import statistics
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch
from ruamel.yaml import YAML

from rgbx.base.digests import digest
from rgbx.base.hardware import choose_device
from rgbx.base.parallel import usable_cores
from rgbx.base.tables import as_markdown
from rgbx.bench.compare import hardware
from rgbx.experiments.experiment import Experiment, resolve
from rgbx.experiments.results import Results, read_json
from rgbx.experiments.runner import Runner
from rgbx.experiments.step import run_outdated
from rgbx.experiments.steps import steps_after_prepare, steps_of

STUDIES = YAML(typ="safe").load(Path(__file__).with_name("studies.yaml"))
FAULTS = {
    "rgb_black": "Lost with RGB black",
    "x_dead": "Lost with the second sensor dead",
    "x_recalibrated": "Lost with it recalibrated",
}


def prepared(experiment: Experiment, out: Path) -> Results:
    results = Results(out.absolute() / f"data-{digest(experiment.data.model_dump(mode='json'))}")
    if not results.shards.exists():
        steps_of(experiment)["prepare"].run(Runner(experiment, results))
    return results


def trained(experiment: Experiment, out: Path, last: str = "evaluate") -> Results:
    torch.set_num_threads(1)
    results = Results(out / digest(experiment.as_written()))
    if not results.shards.exists():
        results.folder.mkdir(parents=True, exist_ok=True)
        results.shards.symlink_to(prepared(experiment, out).shards)
    log = (results.folder / "log").open("a")
    with log, redirect_stdout(log), redirect_stderr(log):
        return run_outdated(Runner(experiment, results), steps_after_prepare(experiment, last))


def figures(results: Results) -> dict[str, float]:
    metrics = read_json(results.metrics)
    found = {f"{split.title()} mIoU": scores["miou"] for split, scores in metrics.items()}
    if faulty := metrics["val"].get("robustness"):
        for fault in filter(faulty.__contains__, FAULTS):
            found[FAULTS[fault]] = faulty["intact"]["miou"] - faulty[fault]["miou"]
    return found


def trained_rows(
    base: Experiment, rows: dict[str, Any], seeds: int, out: Path, last: str = "evaluate"
) -> dict[str, list[Results]]:
    """`rows` holds each row's overrides."""
    prepared(base, out)
    with ProcessPoolExecutor(usable_cores(), get_context("spawn")) as pool:
        started = {
            name: [
                pool.submit(trained, base.varied(row).varied({"train": {"seed": seed}}), out, last)
                for seed in range(seeds)
            ]
            for name, row in rows.items()
        }
        return {name: [run.result() for run in row] for name, row in started.items()}


def compare(base: Experiment, rows: dict[str, Any], seeds: int, out: Path) -> str:
    found = trained_rows(base, rows, seeds, out)
    runs = {name: [figures(run) for run in row] for name, row in found.items()}
    columns = list(dict.fromkeys(key for row in runs.values() for key in row[0]))
    cells = [
        [name, *(over_seeds([run[key] for run in row if key in run]) for key in columns)]
        for name, row in runs.items()
    ]
    return as_markdown([["", *columns], *cells])


def over_seeds(values: list[float]) -> str:
    mean = f"{statistics.mean(values):.1f}" if values else ""
    return f"{mean} ± {statistics.stdev(values):.1f}" if len(values) > 1 else mean


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("results/.studies"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    add_options(parser)
    options = parser.parse_args()
    study = STUDIES[options.study]
    base = resolve(options.study, study["base"], {"data": {"path": str(options.data)}})
    print(hardware(choose_device("auto")))
    print(f"\n{compare(base, study['rows'], options.seeds, options.out)}")


if __name__ == "__main__":
    main()
