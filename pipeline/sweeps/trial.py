"""What one Ray Tune trial runs: the experiment's steps, up to its score on val."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ray import tune

from pipeline.cluster.capacity import WorkerResources
from pipeline.cluster.remote_job import RemoteInputs, RemoteJob
from pipeline.cluster.session import last_line
from pipeline.cluster.storage import StorageFolder
from pipeline.cluster.tasks import RemoteModel, measure_on_workers
from pipeline.cluster.train_job import SECONDS_TO_STOP, train_on_ray
from pipeline.config.cluster import ClusterSettings
from pipeline.sweeps.journal import SCORE
from rgbx.base.errors import RgbxError
from rgbx.data.splits.model_frames import ModelFrames
from rgbx.experiments.experiment import Experiment
from rgbx.experiments.results import Results, read_json
from rgbx.experiments.runner import Measure, Runner
from rgbx.experiments.step import Step
from rgbx.training.job import History, Job, Progress


@dataclass(frozen=True)
class TrialSpec:
    """All that a trial needs, since its process may not reach the project's folder."""

    number: int
    experiment: Experiment
    steps: list[Step]
    files: dict[str, bytes]
    """What those steps read of earlier ones' results, by path."""
    inputs: RemoteInputs
    start_frames: ModelFrames
    folder: StorageFolder
    resources: WorkerResources
    cluster: ClusterSettings


@dataclass
class _TrialRunner(Runner):
    spec: TrialSpec

    def __post_init__(self) -> None:
        self._models: dict[Path, StorageFolder] = {}

    def start_frames(self) -> ModelFrames:
        return self.spec.start_frames

    def train(self, step: Step, job: Job) -> History:
        spec, final = self.spec, step.name == "train"

        def report(progress: Progress) -> None:
            if progress.message:
                _say(progress.message)
            elif progress.measures and final:
                result: dict[str, Any] = {"point": tuple(progress.measures.items())}
                if SCORE in progress.measures and progress.step < progress.steps:
                    percent = 100 * progress.step / progress.steps
                    result |= {"percent": percent, SCORE: progress.measures[SCORE]}  # for ASHA
                tune.report(result)

        remote = RemoteJob(job, spec.inputs, spec.folder / step.name)
        history = train_on_ray(
            remote,
            spec.resources,
            spec.cluster,
            report,
            lambda group: tune.report({"group": group}),
        )
        # A training that had ended before a kill reports nothing, so its curves are told once more.
        for point in history if final else ():
            tune.report({"point": tuple(point.items())})
        model = self.results.of_training(step.name).model
        remote.fetch_model(model)
        self._models[model] = remote.model
        return history

    def measure(self, measure: Measure, model: Path, split: str, workers: int = 1) -> list[Any]:
        spec = self.spec
        remote = RemoteModel(self._models[model], spec.inputs.shards)
        resources = spec.resources._replace(workers=min(workers, spec.resources.workers))
        return measure_on_workers(measure, remote, split, resources, spec.cluster, _say)


def run_trial(config: dict[str, Any]) -> None:
    spec: TrialSpec = config["spec"]
    # So long Tune lets a trial that it stops end its training in good order.
    os.environ["TUNE_FUNCTION_THREAD_TIMEOUT_S"] = str(SECONDS_TO_STOP)
    with tempfile.TemporaryDirectory() as folder:
        runner = _TrialRunner(spec.experiment, Results(Path(folder)), spec)
        try:
            for name, content in spec.files.items():
                Path(folder, name).parent.mkdir(exist_ok=True)
                Path(folder, name).write_bytes(content)
            for step in spec.steps:
                step.run(runner)
            tune.report({"miou": read_json(runner.results.metrics)["val"]["miou"]})
        except (RgbxError, OSError) as error:
            tune.report({"failure": str(error) if isinstance(error, OSError) else last_line(error)})


def _say(text: str) -> None:
    tune.report({"message": text})
