"""The runner of a project's steps. Ray and MLflow, which take seconds to import, load on demand."""

import sys
import uuid
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pipeline.config.params import Params
from pipeline.project.paths import Project
from pipeline.project.version_control import add_to_git
from pipeline.registry.pretrained import named_weights
from rgbx.data.settings import DataSettings
from rgbx.data.splits.record import SplitRecord
from rgbx.experiments.runner import Measure, Runner
from rgbx.experiments.step import Step
from rgbx.training.job import History, Job


@dataclass
class StageRunner(Runner):
    project: Project
    params: Params
    title: str
    """What progress bars and MLflow runs are called."""
    owner: str
    """The experiment, table or sweep whose end makes this runner's checkpoints needless."""

    @classmethod
    def of(cls, project: Project, params: Params, name: str) -> "StageRunner":
        return cls(params.experiment(name), project.results(name), project, params, name, name)

    def locate(self, path: str) -> Path:
        return self.project.locate(path)

    def named_weights(self) -> Path | None:
        return named_weights(self.project, self.experiment, self.params.mlflow)

    @property
    def splits_file(self) -> Path:
        return self.project.splits

    def prepared(self) -> list[tuple[Path, DataSettings]]:
        """Those of all experiments. Where they disagree, the first is followed."""
        experiments = self.params.experiments
        names = sorted(experiments, key=lambda name: name != self.experiment.name)
        return [(self.project.results(name).shards, experiments[name].data) for name in names]

    def keep_splits(self, record: SplitRecord) -> None:
        super().keep_splits(record)
        add_to_git(self.splits_file)

    def train(self, step: Step, job: Job) -> History:
        from pipeline.stages.training import train_and_record

        return train_and_record(self, step, job)

    def measure(self, measure: Measure, model: Path, split: str, workers: int = 1) -> list[Any]:
        cluster, device = self.params.cluster, self.experiment.train.device
        if not cluster.address and workers == 1:
            return super().measure(measure, model, split)
        from pipeline.cluster.capacity import plan_resources
        from pipeline.cluster.remote_job import share_inputs
        from pipeline.cluster.session import connected, shared
        from pipeline.cluster.tasks import RemoteModel, measure_on_workers

        with connected(cluster):
            resources = plan_resources(cluster, workers, device)
            shards = share_inputs(self.project, cluster, self.results, None).shards
            copy = shared(self.project, cluster, model, f"models/{uuid.uuid4().hex}")
            try:
                remote, say = RemoteModel(copy, shards), partial(print, file=sys.stderr)
                return measure_on_workers(measure, remote, split, resources, cluster, say)
            finally:
                if cluster.address:
                    copy.delete()
