"""A training stage: the Ray job, with its progress bar, its MLflow run and its files."""

import subprocess
import uuid
from contextlib import ExitStack
from functools import cache
from importlib.metadata import version
from pathlib import Path

from tqdm import tqdm

from pipeline.project import write_json
from pipeline.ray_job import run_job
from pipeline.record import RunRecord
from pipeline.stages import Stage
from pipeline.tracking import Tracker, now_ms
from rgbx.data.manifest import MANIFEST_FILE, Manifest
from rgbx.folders import replacing
from rgbx.progress import progress
from rgbx.training.job import Job, Progress

CURVES = {"loss": "loss", "val": "working_val_miou"}


def train_and_record(
    stage: Stage, step: str, mean_weights: list[list[float | None]] | None = None
) -> None:
    experiment, shards = stage.experiment, stage.results.shards
    out, train, loss, prefix = stage.results, experiment.train, experiment.loss, ""
    if step == "pretrain":
        assert experiment.pretrain
        out, train, loss, prefix = (
            out.pretrain,
            experiment.pretrain,
            experiment.pretrain_loss,
            "pretrain_",
        )
    manifest = Manifest.read(shards / MANIFEST_FILE)
    origin = {
        "experiment": experiment.name,
        "step": step,
        "recipe": experiment.recipe,
        "rgbx_version": version("rgbx"),
        "git_commit": _git_commit(stage.project.home),
    }
    job = Job(
        architecture=experiment.architecture,
        pretrained=_backbone_weights(stage),
        train=train,
        loss=loss,
        mean_weights=mean_weights,
        origin=dict(origin),
    )
    as_trained = experiment.model_copy(update={"train": train, "loss": loss, "pretrain": None})
    record = RunRecord(
        key=uuid.uuid4().hex,
        name=f"{stage.title} {step}",
        started_ms=now_ms(),
        settings={
            key: value for key, value in as_trained.as_written().items() if key != "evaluate"
        },
        tags=origin
        | {
            "data_fingerprint": manifest.fingerprint,
            "generated_scenes": str(manifest.generated).lower(),
        },
    )
    history = _run(job, shards, out.model, Tracker(stage.project, stage.params.mlflow), record)
    record.model_copy(update={"history": history, "ended_ms": now_ms()}).write(out.run)
    for plot, measure in CURVES.items():
        write_json(
            stage.results.plot(prefix + plot),
            [{"epoch": int(p["epoch"]), measure: p[measure]} for p in history if measure in p],
        )


def _run(
    job: Job, shards: Path, model: Path, tracker: Tracker, record: RunRecord
) -> list[dict[str, float]]:
    history: list[dict[str, float]] = []
    latest: dict[str, str] = {}
    with tracker.running(record) as run_id, replacing(model) as folder, ExitStack() as stack:

        @cache
        def bar(steps: int) -> tqdm:
            """Made at the first report, since Ray's start-up would spoil the estimate."""
            return stack.enter_context(progress(None, steps, record.name, "step", delay=0))

        def report(news: Progress) -> None:
            shown = bar(news.steps)
            if news.measures:
                history.append(news.measures)
                tracker.log_curves(run_id, [news.measures])
                latest.update(
                    {k: f"{news.measures[m]:.3g}" for k, m in CURVES.items() if m in news.measures}
                )
                shown.set_postfix(latest, refresh=False)
            shown.update(news.step - shown.n)

        run_job(job, shards, folder, report)
    return history


def _backbone_weights(stage: Stage) -> bool | str:
    """Fetched here, so that the workers need no network and a failure comes at once."""
    pretrained = stage.experiment.pretrained
    if pretrained is False:
        return False
    from rgbx.models.backbone import weights_file

    source = pretrained if pretrained is True else stage.project.locate(pretrained)
    return str(weights_file(stage.experiment.network["backbone"], source))


def _git_commit(folder: Path) -> str:
    found = subprocess.run(["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True, text=True)
    return found.stdout.strip() if found.returncode == 0 else ""
