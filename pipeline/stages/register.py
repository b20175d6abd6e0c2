"""Brings MLflow up to date with an experiment's results. Doing it twice changes nothing."""

from pipeline.project import read_json
from pipeline.record import RunRecord
from pipeline.registry import CHALLENGER, register
from pipeline.stages import Stage
from pipeline.tracking import Tracker


def run(stage: Stage) -> None:
    results, name = stage.results, stage.experiment.name
    record = RunRecord.read(results.run)
    metrics, classes = read_json(results.metrics), read_json(results.classes)
    tracker = Tracker(stage.project, stage.params.mlflow)
    if results.pretrain.run.is_file():
        tracker.restore(RunRecord.read(results.pretrain.run))
    run_id = tracker.restore(record)
    tracker.log_scores(run_id, metrics, classes)
    if results.report.is_file():
        tracker.client.log_artifact(run_id, str(results.report))
    if stage.project.root != stage.project.home:
        print("Logged. A trial in a temporary copy is registered once it is applied.")
        return
    scores = {f"{split}_miou": str(values["miou"]) for split, values in metrics.items()}
    version, new = register(tracker, run_id, name, results.model, record.tags | scores)
    verb = "Registered" if new else "Already registered:"
    print(f"{verb} {name} version {version} as @{CHALLENGER}")
