"""Brings MLflow up to date with an experiment's results. Doing it twice changes nothing."""

from pipeline.registry.exports import attach_exports
from pipeline.registry.versions import CHALLENGER, Version, register
from pipeline.stages import Stage
from pipeline.stages.resumption import ResumeRecords
from pipeline.tracking.record import RunRecord, trained_settings
from pipeline.tracking.tracker import Tracker, as_scores, explained, log_scores
from rgbx.base.digests import file_digest
from rgbx.data.manifest import MANIFEST_FILE
from rgbx.experiments.results import read_json
from rgbx.export.settings import RECORD_FILE, ExportRecord
from rgbx.models.folder import WEIGHTS_FILE


def run(stage: Stage) -> None:
    with explained(stage.params.mlflow):
        _register(stage)
    ResumeRecords(stage.project, stage.params.mlflow, stage.owner).forget()


def _register(stage: Stage) -> None:
    results, name = stage.results, stage.experiment.name
    record, metrics = RunRecord.read(results.run), read_json(results.metrics)
    first = RunRecord.read(results.pretrain.run) if results.pretrain.run.is_file() else None
    tracker = Tracker(stage.project, stage.params.mlflow)
    if first:
        tracker.restore(first)
    run_id = tracker.restore(record)
    log_scores(tracker.client, run_id, as_scores(metrics, read_json(results.classes)))
    tracker.client.log_dict(run_id, trained_settings(record, first), "experiment.json")
    for file in (results.metrics, results.classes, results.report, results.shards / MANIFEST_FILE):
        if file.is_file():
            tracker.client.log_artifact(run_id, str(file))
    if stage.project.root != stage.project.home:
        print("Logged. A trial in a temporary copy is registered once it is applied.")
        return
    scores = {f"{split}_miou": str(values["miou"]) for split, values in metrics.items()}
    version, new = register(tracker, run_id, name, results.model, record.tags | scores)
    if (results.export / RECORD_FILE).is_file():
        exports = ExportRecord.read(results.export / RECORD_FILE)
        if exports.weights_sha256 == file_digest(results.model / WEIGHTS_FILE):
            attach_exports(Version(tracker.client, name, version), results.export, exports)
    verb = "Registered" if new else "Already registered:"
    print(f"{verb} {name} version {version} as @{CHALLENGER}")
