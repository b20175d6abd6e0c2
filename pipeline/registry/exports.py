"""A version's exports in MLflow: the files with its run, and their figures as its tags."""

from pathlib import Path

from pipeline.registry.versions import Version
from pipeline.tracking.tracker import log_scores
from rgbx.export.settings import FILES, RECORD_FILE, ExportRecord


def attach_exports(version: Version, folder: Path, record: ExportRecord) -> None:
    client, figures = version.client, dict[str, float]()
    for precision, outcome in record.outcomes.items():
        if not outcome.refused:
            client.log_artifact(version.run_id, str(folder / FILES[precision]), "export")
            own = {f"{split}_miou": miou for split, miou in outcome.miou.items()}
            own |= {"latency_ms": outcome.latency_ms, "pixels_equal": outcome.pixels_equal}
            figures |= {f"export.{precision}.{name}": value for name, value in own.items()}
    client.log_artifact(version.run_id, str(folder / RECORD_FILE), "export")
    log_scores(client, version.run_id, {k.replace(".", "/"): v for k, v in figures.items()})
    tags = {name: f"{value:.3f}" for name, value in figures.items()}
    tags["export.hardware"] = record.hardware
    for name, value in tags.items():
        client.set_model_version_tag(version.name, version.number, name, value)
    for name in version.tags.keys() - tags.keys():
        if name.startswith("export."):  # of an earlier export
            client.delete_model_version_tag(version.name, version.number, name)
