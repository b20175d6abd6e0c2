"""What DVC, Ray, MLflow and checkpoints add: python -m benchmarks.train_overhead EXPERIMENT

Run it in a project whose experiment is not trained yet. It times the last training under
`dvc repro`. The library alone, with no checkpoints, trains the same job before and after.
"""

import argparse
import statistics
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from pipeline.config.params import read_params
from pipeline.project.paths import Project
from pipeline.scaffold.dvc_yaml import last_training_stage
from pipeline.stages.runner import StageRunner
from pipeline.tracking.record import RunRecord
from rgbx.base.hardware import choose_device
from rgbx.bench.compare import hardware
from rgbx.experiments.experiment import Experiment
from rgbx.experiments.results import read_json
from rgbx.experiments.steps import job_for
from rgbx.models.model import Measurement
from rgbx.training.job import Job
from rgbx.training.loop import Training

LIBRARY_SECONDS = 25


def epoch_seconds(job: Job, shards: Path) -> float:
    training = Training(job, shards, choose_device(job.train.device))
    training.train_epoch(1, lambda _: None)
    started, epochs = time.monotonic(), 0
    while time.monotonic() - started < LIBRARY_SECONDS:
        epochs += 1
        training.train_epoch(1 + epochs, lambda _: None)
    return (time.monotonic() - started) / epochs


def repro(stage: str, experiment: Experiment) -> float:
    started, target = time.monotonic(), f"{experiment.model}_{stage}@{experiment.name}"
    subprocess.run(["dvc", "repro", target], check=True, capture_output=True)
    return time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment")
    name, project = parser.parse_args().experiment, Project.here()
    runner = StageRunner.of(project, read_params(project.params), name)
    experiment, results = runner.experiment, runner.results
    if results.run.exists():
        parser.error(f"{name} is trained already")
    model = experiment.architecture.model
    earlier = model.steps[-1].name if model.steps else "prepare"
    timed = last_training_stage(model)
    print(hardware(choose_device("auto")))
    print(f"The earlier stages took {repro(earlier, experiment):.0f} s.")
    steps = (step.name for step in experiment.model_steps if isinstance(step, Measurement))
    job = job_for(experiment, "train", {s: read_json(results.measurement(s)) for s in steps})
    job = job.model_copy(update={"pretrained": str(runner.starting_weights or "") or False})

    def library() -> float:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            return process.submit(epoch_seconds, job, results.shards).result()

    before, seconds, after = library(), repro(timed, experiment), library()
    epochs = len(RunRecord.read(results.run).history)
    print(f"An epoch of the library takes {before:.3f} s before, and {after:.3f} s after.")
    print(f"dvc repro took {seconds:.0f} s, or {seconds / epochs:.3f} s an epoch.")
    added = seconds / epochs / statistics.mean([before, after]) - 1
    print(f"With its validations, it adds {added:.1%}.")


if __name__ == "__main__":
    main()
