"""A training stage: the Ray job, with its progress bar, its MLflow run and its files."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from pipeline.cluster.capacity import plan_resources
from pipeline.cluster.session import connected, storage
from pipeline.cluster.storage import StorageFolder
from pipeline.cluster.train_job import finished_history, train
from pipeline.stages import Stage
from pipeline.stages.plan import Plan, plan_training
from pipeline.stages.resumption import ResumeRecord, ResumeRecords
from pipeline.tracking.live_run import LiveRun
from pipeline.tracking.record import RunRecord, now_ms
from rgbx.base.atomic import replacing
from rgbx.base.progress import progress
from rgbx.experiments.results import Results, write_json
from rgbx.training.job import Progress

CURVES = {"loss": "loss", "val": "working_val_miou"}
INTERRUPTED_TRAININGS_KEPT = 3


def train_and_record(
    stage: Stage, step: str, mean_weights: list[list[float | None]] | None = None
) -> None:
    def of_step(results: Results) -> Results:
        return results.pretrain if step == "pretrain" else results

    plan, out = plan_training(stage, step, mean_weights), of_step(stage.results)
    built = of_step(stage.project.results(stage.experiment.name))
    record = RunRecord.read(built.run) if built != out and built.run.is_file() else None
    if record and record.digest == plan.record.digest:
        print(f"{plan.record.name}: taken from {built.folder.relative_to(stage.project.root)}")
        shutil.copytree(built.model, out.model, dirs_exist_ok=True)
    else:
        record = _train(plan, step, out)
    record.write(out.run)
    for plot, measure in CURVES.items():
        points = [
            {"epoch": int(p["epoch"]), measure: p[measure]} for p in record.history if measure in p
        ]
        write_json(stage.results.plot(f"pretrain_{plot}" if step == "pretrain" else plot), points)


def _train(plan: Plan, step: str, out: Results) -> RunRecord:
    stage, cluster, settings = plan.stage, plan.stage.params.cluster, plan.job.train
    fresh = ResumeRecord(record=plan.record, storage=storage(cluster))
    unfinished = ResumeRecords(stage.project, stage.params.mlflow, stage.owner)
    with unfinished.claimed(fresh) as note:
        unfinished.forget(step, spare=1 + INTERRUPTED_TRAININGS_KEPT)
        order, record = plan.order(note.folder(stage.project)), note.record
        # A resumed training keeps the commit at which it began, in the model as in the run.
        origin = {key: record.tags[key] for key in order.job.origin}
        order = order._replace(job=order.job.model_copy(update={"origin": origin}))
        with LiveRun(stage.project, stage.params.mlflow, record).closing() as run:
            history = finished_history(order)
            if history is None:
                with connected(cluster), _shown(record.name, run) as report:
                    resources = plan_resources(cluster, settings.workers, settings.device)
                    if cluster.address:
                        print(f"Training on {resources} at {cluster.address}", file=sys.stderr)
                    history = train(order, resources, cluster, report)
            for point in history:
                run.add(point)
        record = record.model_copy(
            update={"history": history, "ended_ms": record.ended_ms or now_ms()}
        )
        unfinished.keep(note.model_copy(update={"record": record}))
        with replacing(out.model) as folder:
            order.model.copy_to(StorageFolder(str(folder)))
        unfinished.forget(step)
    return record


@contextmanager
def _shown(title: str, run: LiveRun) -> Iterator[Callable[[Progress], None]]:
    latest: dict[str, str] = {}
    bar: tqdm | None = None

    def report(news: Progress) -> None:
        nonlocal bar
        if news.note:
            tqdm.write(news.note, sys.stderr)
            return
        if bar is None:  # only now, since Ray's start-up would spoil the estimate
            bar = progress(None, news.steps, title, "step", delay=0, done=news.step)
        if news.measures:
            run.add(news.measures)
            latest.update(
                {k: f"{news.measures[m]:.3g}" for k, m in CURVES.items() if m in news.measures}
            )
            bar.set_postfix(latest, refresh=False)
        bar.update(max(0, news.step - bar.n))

    try:
        yield report
    finally:
        if bar is not None:
            bar.close()
