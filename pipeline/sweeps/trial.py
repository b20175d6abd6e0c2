"""What one Ray Tune trial runs: Ray Train jobs, then a full-size evaluation on val."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ray import tune

from pipeline.cluster.capacity import WorkerResources
from pipeline.cluster.session import last_line
from pipeline.cluster.tasks import Measure, RemoteModel, measure_on_workers
from pipeline.cluster.train_job import train
from pipeline.cluster.worker import RemoteJob
from pipeline.config.cluster import ClusterSettings
from pipeline.sweeps.journal import SCORE
from rgbx.base.errors import RgbxError
from rgbx.evaluation.accumulator import MetricAccumulator
from rgbx.evaluation.settings import EvaluateSettings
from rgbx.training.job import Progress

if TYPE_CHECKING:
    from rgbx.data.shards import ShardReader
    from rgbx.inference.backends.eager import EagerSegmenter


@dataclass(frozen=True)
class Work:
    number: int
    first_step: RemoteJob | None
    """LRFNet's, if the trials cannot share one."""
    order: RemoteJob
    evaluate: EvaluateSettings
    resources: WorkerResources
    cluster: ClusterSettings


def run_trial(config: dict[str, Any]) -> None:
    try:
        tune.report({"miou": _train_and_score(config["work"])})
    except (RgbxError, OSError) as error:
        tune.report({"failure": str(error) if isinstance(error, OSError) else last_line(error)})


def _train_and_score(work: Work) -> float:
    order = work.order

    def note(text: str) -> None:
        tune.report({"note": text})

    def notes_only(news: Progress) -> None:
        if news.note:
            note(news.note)

    def report(news: Progress) -> None:
        notes_only(news)
        if news.measures:
            result: dict[str, Any] = {"point": tuple(news.measures.items())}
            if SCORE in news.measures and news.step < news.steps:  # ASHA judges by these two
                result |= {"percent": 100 * news.step / news.steps, SCORE: news.measures[SCORE]}
            tune.report(result)

    def reserved(group: str) -> None:
        tune.report({"reservation": group})

    def measured(
        measure: Measure, trained: RemoteJob, split: str, resources: WorkerResources
    ) -> list[Any]:
        subject = RemoteModel(trained.model, trained.shards, trained.job.train.device)
        return measure_on_workers(measure, subject, split, resources, work.cluster, note)

    if work.first_step:
        train(work.first_step, work.resources, work.cluster, notes_only, reserved)
        [means] = measured(
            _mean_weights, work.first_step, "train", work.resources._replace(workers=1)
        )
        order = order._replace(job=order.job.model_copy(update={"mean_weights": means}))
    # A training that had ended before a kill reports nothing, so its curves are told once more.
    for point in train(order, work.resources, work.cluster, report, reserved):
        tune.report({"point": tuple(point.items())})

    def evaluated(segmenter: "EagerSegmenter", frames: "ShardReader", positions: range) -> Any:
        from rgbx.evaluation.evaluate import evaluate

        return evaluate(segmenter, frames, positions, work.evaluate)

    return MetricAccumulator.merged(measured(evaluated, order, "val", work.resources)).headline()[
        "miou"
    ]


def _mean_weights(segmenter: "EagerSegmenter", frames: "ShardReader", positions: range) -> Any:
    from rgbx.models.lrfnet.guidance import measure_attention

    return measure_attention(segmenter, frames, positions).rows()
