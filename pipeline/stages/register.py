"""Brings MLflow up to date with an experiment's results. Doing it twice changes nothing."""

from pipeline.project import Results, read_json
from pipeline.record import RunRecord, trained_settings
from pipeline.registry.versions import CHALLENGER, register
from pipeline.stages import Stage
from pipeline.tracking import Tracker, as_scores, explained
from pipeline.unfinished import Unfinished
from rgbx.data.manifest import MANIFEST_FILE
from rgbx.export.settings import FILES, RECORD_FILE, ExportRecord
from rgbx.folders import file_digest
from rgbx.inference.stored import WEIGHTS_FILE


def run(stage: Stage) -> None:
    with explained(stage.params.mlflow):
        _register(stage)
    Unfinished(stage.project, stage.params.mlflow, stage.owner).forget()


def _register(stage: Stage) -> None:
    results, name = stage.results, stage.experiment.name
    record, metrics = RunRecord.read(results.run), read_json(results.metrics)
    first = RunRecord.read(results.pretrain.run) if results.pretrain.run.is_file() else None
    tracker = Tracker(stage.project, stage.params.mlflow)
    if first:
        tracker.restore(first)
    run_id = tracker.restore(record)
    tracker.log_scores(run_id, as_scores(metrics, read_json(results.classes)))
    tracker.client.log_dict(run_id, trained_settings(record, first), "experiment.json")
    for file in (results.metrics, results.classes, results.report, results.shards / MANIFEST_FILE):
        if file.is_file():
            tracker.client.log_artifact(run_id, str(file))
    exported = _log_exports(tracker, run_id, results)
    if stage.project.root != stage.project.home:
        print("Logged. A trial in a temporary copy is registered once it is applied.")
        return
    scores = {f"{split}_miou": str(values["miou"]) for split, values in metrics.items()}
    version, new = register(tracker, run_id, name, results.model, record.tags | scores | exported)
    verb = "Registered" if new else "Already registered:"
    print(f"{verb} {name} version {version} as @{CHALLENGER}")


def _log_exports(tracker: Tracker, run_id: str, results: Results) -> dict[str, str]:
    """Store the kept files and their figures with the run. Return the figures as tags."""
    file = results.export / RECORD_FILE
    record = ExportRecord.read(file) if file.is_file() else None
    if not record or record.weights_sha256 != file_digest(results.model / WEIGHTS_FILE):
        return {}
    figures: dict[str, float] = {}
    for precision, outcome in record.outcomes.items():
        if not outcome.refused:
            tracker.client.log_artifact(run_id, str(results.export / FILES[precision]), "export")
            own = {f"{split}_miou": miou for split, miou in outcome.miou.items()}
            own |= {"latency_ms": outcome.latency_ms, "pixels_equal": outcome.pixels_equal}
            figures |= {f"export.{precision}.{name}": value for name, value in own.items()}
    tracker.client.log_artifact(run_id, str(file), "export")
    tracker.log_scores(run_id, {name.replace(".", "/"): value for name, value in figures.items()})
    tags = {name: f"{value:.3f}" for name, value in figures.items()}
    return tags | {"export.hardware": record.hardware}
