"""A training as workers see it: with nothing on the driver's own disk, unless Ray is local."""

import json
from pathlib import Path
from typing import NamedTuple

from pipeline.cluster.session import shared
from pipeline.cluster.storage import StorageFolder
from pipeline.config.cluster import ClusterSettings
from pipeline.project.paths import Project
from rgbx.base.atomic import replacing
from rgbx.base.digests import digest, file_digest
from rgbx.experiments.pretrained import weights_digest
from rgbx.experiments.results import Results
from rgbx.training.job import History, Job

HISTORY_FILE = "history.json"


class RemoteInputs(NamedTuple):
    shards: StorageFolder
    weights: StorageFolder | None
    weights_name: str
    """The starting weights' file in `weights`, or `.` for a model folder."""


class RemoteJob(NamedTuple):
    job: Job
    inputs: RemoteInputs
    folder: StorageFolder
    """For checkpoints, then the model, and last of all the history."""

    @property
    def model(self) -> StorageFolder:
        return self.folder / "model"

    def finished_history(self) -> History | None:
        """The curves, once the model is whole."""
        if HISTORY_FILE not in self.folder.names():
            return None
        return json.loads(self.folder.read(HISTORY_FILE))

    def fetch_model(self, target: Path) -> None:
        with replacing(target) as folder:
            self.model.copy_to(StorageFolder(str(folder)))


def share_inputs(
    project: Project, cluster: ClusterSettings, results: Results, weights: Path | None
) -> RemoteInputs:
    """Upload what the workers of a cluster need, once for each content."""
    shards = shared(
        project, cluster, results.shards, f"shards/{digest(file_digest(results.manifest))}"
    )
    if not weights:
        return RemoteInputs(shards, None, "")
    key = f"weights/{digest(weights_digest(weights))}"
    if weights.is_dir():
        return RemoteInputs(shards, shared(project, cluster, weights, key), ".")
    return RemoteInputs(
        shards, shared(project, cluster, weights.parent, key, weights.name), weights.name
    )
