"""What each part of a recipe is worth: python -m benchmarks.recipe STUDY DATA

Every row is a short training on the real frames in DATA, by the library's loop on one thread, and
is scored on val at the labels' full size. Finished runs are kept in `--out`.
"""

import argparse
import json
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch
from ruamel.yaml import YAML

from rgbx.base.digests import digest
from rgbx.base.hardware import choose_device
from rgbx.base.parallel import usable_cores
from rgbx.base.tables import as_markdown
from rgbx.data.prepare import prepare
from rgbx.data.shards import ShardReader
from rgbx.evaluation.evaluate import evaluate
from rgbx.experiments.experiment import Experiment, resolve
from rgbx.experiments.source import source_digest
from rgbx.inference.backends.eager import EagerSegmenter
from rgbx.models.catalogue import MODELS
from rgbx.models.folder import save_model
from rgbx.training.job import Job
from rgbx.training.loop import Training

STUDIES = YAML(typ="safe").load(Path(__file__).with_name("studies.yaml"))
FAULTS = {"rgb_black": "Lost with RGB black", "x_dead": "Lost with the second sensor dead"}


def trained(experiment: Experiment, out: Path, keep: Path | None = None) -> dict[str, float]:
    """Val mIoU, and the training's seconds. Without label guidance, so in one step."""
    code = source_digest("rgbx.training.loop", MODELS[experiment.model].module)
    record = out / f"{digest(experiment.as_written(), code)}.json"
    if not record.exists():
        torch.set_num_threads(1)
        device, shards = choose_device("auto"), shards_of(experiment, out)
        job = Job(
            architecture=experiment.architecture,
            pretrained=experiment.pretrained,
            train=experiment.train,
            loss=experiment.loss,
        )
        started, training = time.process_time(), Training(job, shards, device)
        training.val_frames = None  # the last weights are scored below
        config, network = training.run(lambda _: None)
        seconds, segmenter = time.process_time() - started, EagerSegmenter(config, network, device)
        scores = evaluate(
            segmenter, ShardReader(shards, "val"), None, experiment.evaluate
        ).headline()
        tried = scores.get("robustness", {})
        faults = {name: tried["intact"]["miou"] - tried[name]["miou"] for name in FAULTS if tried}
        if keep:
            save_model(keep, config, network)
        record.write_text(json.dumps({"miou": scores["miou"], "seconds": seconds} | faults))
    return json.loads(record.read_text())


def shards_of(experiment: Experiment, out: Path) -> Path:
    shards = out / f"shards-{digest(experiment.data.model_dump(mode='json'))}"
    if not shards.exists():
        prepare(Path(str(experiment.data.path)), shards, experiment.data)
    return shards


def compare(base: Experiment, rows: dict[str, Any], seeds: int, out: Path) -> str:
    """`rows` holds each row's overrides."""
    shards_of(base, out)
    table = [["", "Val mIoU", *FAULTS.values(), "Seconds"]]
    with ProcessPoolExecutor(usable_cores(), get_context("spawn")) as pool:
        started = {
            name: [
                pool.submit(trained, base.varied(row).varied({"train": {"seed": seed}}), out)
                for seed in range(seeds)
            ]
            for name, row in rows.items()
        }
        for name, futures in started.items():
            runs = [future.result() for future in futures]
            cells = [_spread([run[key] for run in runs if key in run]) for key in ("miou", *FAULTS)]
            table.append([name, *cells, f"{statistics.mean(run['seconds'] for run in runs):.0f}"])
            print(*table[-1], sep=" | ", flush=True)
    return as_markdown(table)


def _spread(values: list[float]) -> str:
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
    print(f"\n{compare(base, study['rows'], options.seeds, options.out)}")


if __name__ == "__main__":
    main()
