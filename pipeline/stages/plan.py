"""What a training stage hands to the workers, and to MLflow."""

import subprocess
import uuid
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from pipeline.cluster.session import shared, shared_shards
from pipeline.cluster.storage import StorageFolder
from pipeline.cluster.worker import RemoteJob
from pipeline.registry.pretrained import named_start, start_digest
from pipeline.stages import Stage
from pipeline.tracking.record import RunRecord, now_ms
from rgbx.base.digests import digest, file_digest
from rgbx.data.manifest import MANIFEST_FILE, Manifest
from rgbx.experiments.source import source_digest
from rgbx.models.catalogue import MODELS
from rgbx.models.folder import WEIGHTS_FILE
from rgbx.training.job import Job


class Plan(NamedTuple):
    stage: Stage
    job: Job
    record: RunRecord
    weights: Path | None

    def order(self, folder: StorageFolder) -> RemoteJob:
        """Uploads what the workers of a cluster need."""
        project, cluster, job = self.stage.project, self.stage.params.cluster, self.job
        weights = None
        if self.weights:
            key, only = f"weights/{digest(start_digest(self.weights))}", self.weights.name
            if self.weights.is_dir():
                weights, only = shared(project, cluster, self.weights, key), "."
            else:
                weights = shared(project, cluster, self.weights.parent, key, only)
            job = job.model_copy(update={"pretrained": only})
        return RemoteJob(
            job, shared_shards(project, cluster, self.stage.results.shards), weights, folder
        )


def plan_training(
    stage: Stage, step: str, mean_weights: list[list[float | None]] | None = None
) -> Plan:
    """`step` is `pretrain` or `train`."""
    experiment, manifest_file = stage.experiment, stage.results.shards / MANIFEST_FILE
    train, loss = experiment.train, experiment.loss
    if step == "pretrain":
        assert experiment.pretrain
        train, loss = experiment.pretrain, experiment.pretrain_loss
    manifest, weights = Manifest.read(manifest_file), _starting_weights(stage)
    origin = {
        "experiment": experiment.name,
        "step": step,
        "recipe": experiment.recipe,
        "rgbx_version": version("rgbx"),
        "git_commit": _git(stage.project.home, "rev-parse", "--verify", "HEAD"),
    }
    if weights and weights.is_dir():
        origin["started_from_sha256"] = file_digest(weights / WEIGHTS_FILE)
    job = Job(
        architecture=experiment.architecture,
        pretrained=False,
        train=train,
        loss=loss,
        mean_weights=mean_weights,
        origin=dict(origin),
    )
    code = source_digest("rgbx.training.loop", MODELS[experiment.model].module)
    as_trained = experiment.model_copy(update={"train": train, "loss": loss, "pretrain": None})
    changed = _git(stage.project.home, "diff", "--name-only", "HEAD", "--", ".", ":!dvc.lock")
    record = RunRecord(
        key=uuid.uuid4().hex,
        digest=digest(
            job.architecture.model_dump(),
            [train.effective(), loss.effective(), mean_weights],
            [file_digest(manifest_file), start_digest(weights)],
            [code, version("torch"), version("timm")],
        ),
        name=f"{stage.title} {step}",
        started_ms=now_ms(),
        settings={
            k: v for k, v in as_trained.as_written().items() if k not in ("evaluate", "export")
        },
        tags=origin
        | {
            "uncommitted_changes": str(bool(changed)).lower(),
            "training_code": code,
            "data_fingerprint": manifest.fingerprint,
            "generated_scenes": str(manifest.generated).lower(),
        },
    )
    return Plan(stage, job, record, weights)


def _starting_weights(stage: Stage) -> Path | None:
    """Fetched here, so that the workers need no network and a failure comes at once."""
    experiment = stage.experiment
    if experiment.pretrained is not True:
        return named_start(stage.project, experiment, stage.params.mlflow)
    from rgbx.models.backbone import weights_file

    return weights_file(experiment.network["backbone"], pretrained=True)


@cache
def _git(folder: Path, *arguments: str) -> str:
    found = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    return found.stdout.strip() if found.returncode == 0 else ""
