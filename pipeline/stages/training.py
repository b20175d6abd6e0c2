"""A training in a project: the Ray job, with its progress bar, its MLflow run and its record."""

import shutil
import sys
import uuid
from typing import TYPE_CHECKING

from pipeline.cluster.capacity import plan_resources
from pipeline.cluster.remote_job import RemoteJob, share_inputs
from pipeline.cluster.session import connected, storage
from pipeline.cluster.train_job import train_on_ray
from pipeline.config.cluster import ClusterSettings
from pipeline.project.version_control import git
from pipeline.stages.resume_records import ResumeRecord, ResumeRecords
from pipeline.tracking.live_run import LiveRun
from pipeline.tracking.record import RunRecord, now_ms
from rgbx.data.manifest import Manifest
from rgbx.experiments.step import Step, fingerprint
from rgbx.experiments.steps import DATA_SETTINGS_KEY, job_for
from rgbx.models.folder import read_config
from rgbx.training.job import History, Job, Progress
from rgbx.training.progress_bar import training_bar

if TYPE_CHECKING:
    from pipeline.stages.runner import StageRunner

INTERRUPTED_TRAININGS_KEPT = 3


def train_and_record(runner: "StageRunner", step: Step, job: Job) -> History:
    record, out = (
        new_record(runner, step, runner.checkpoint_key(step)),
        runner.results.of_training(step.name),
    )
    built = runner.project.results(runner.experiment.name).of_training(step.name)
    earlier = RunRecord.read(built.run) if built != out and built.run.is_file() else None
    if earlier and earlier.digest == record.digest:
        print(f"{record.name}: taken from {built.folder.relative_to(runner.project.root)}")
        shutil.copytree(built.model, out.model, dirs_exist_ok=True)
        record = earlier
    else:
        record = _train(runner, step, job, record)
    record.write(out.run)
    return record.history


def new_record(runner: "StageRunner", step: Step, key: str) -> RunRecord:
    experiment, home = runner.experiment, runner.project.home
    job, manifest = job_for(experiment, step.name, {}), Manifest.read(runner.results.manifest)
    as_trained = experiment.model_copy(
        update={"train": job.train, "loss": job.loss, "extra_trainings": {}}
    )
    written = ("dvc.lock", runner.project.splits.name, runner.project.registry.name)
    changed = git(home, "diff", "--name-only", "HEAD", "--", ".", *(f":!{w}" for w in written))
    return RunRecord(
        key=uuid.uuid4().hex,
        digest=key,
        name=f"{runner.title} {step.name}",
        started_ms=now_ms(),
        settings={
            k: v for k, v in as_trained.as_written().items() if k not in ("evaluate", "export")
        },
        tags={
            **{name: str(value) for name, value in job.origin.items() if name != DATA_SETTINGS_KEY},
            **runner.origin(),
            "git_commit": git(home, "rev-parse", "--verify", "HEAD"),
            "uncommitted_changes": str(bool(changed)).lower(),
            "training_code": fingerprint(step)["code"],
            "data_fingerprint": manifest.fingerprint,
            "generated_scenes": str(manifest.generated).lower(),
        },
    )


def _train(runner: "StageRunner", step: Step, job: Job, record: RunRecord) -> RunRecord:
    project, params = runner.project, runner.params
    resumable = ResumeRecords(project, params.mlflow, runner.owner)
    with resumable.claimed(ResumeRecord(record=record, storage=storage(params.cluster))) as entry:
        resumable.forget(step.name, spare=1 + INTERRUPTED_TRAININGS_KEPT)
        record = entry.record
        # A resumed training keeps the commit at which it began, in the model as in the run.
        begun = {name: record.tags[name] for name in ("rgbx_version", "git_commit")}
        remote = RemoteJob(
            job.model_copy(update={"origin": job.origin | runner.origin() | begun}),
            share_inputs(project, params.cluster, runner.results, runner.starting_weights),
            entry.folder(project),
        )
        with LiveRun(project, params.mlflow, record).closing() as run:
            history = remote.finished_history() or _on_ray(remote, params.cluster, record.name, run)
            for point in history:
                run.add(point)
        record = record.model_copy(
            update={"history": history, "ended_ms": record.ended_ms or now_ms()}
        )
        resumable.keep(entry.model_copy(update={"record": record}))
        model = runner.results.of_training(step.name).model
        remote.fetch_model(model)
        resumable.forget(step.name)
    origin = read_config(model).origin
    hardware = {name: str(origin[name]) for name in origin.keys() & {"device", "precision"}}
    return record.model_copy(update={"tags": record.tags | hardware})


def _on_ray(remote: RemoteJob, cluster: ClusterSettings, title: str, run: LiveRun) -> History:
    with connected(cluster), training_bar(title) as show:

        def report(progress: Progress) -> None:
            show(progress)
            if progress.measures:
                run.add(progress.measures)

        resources = plan_resources(cluster, remote.job.train.workers, remote.job.train.device)
        if cluster.address:
            print(f"Training on {resources} at {cluster.address}", file=sys.stderr)
        return train_on_ray(remote, resources, cluster, report)
