"""`rgbx versions`: where each version came from, and what was decided about it."""

from datetime import UTC, datetime

from mlflow import MlflowClient

from pipeline.config.yaml_files import as_yaml
from pipeline.registry.history import decisions
from pipeline.registry.version_files import SETTINGS_FILE
from pipeline.registry.versions import Version, versions_of
from rgbx.base.tables import as_markdown


def overview(client: MlflowClient, name: str) -> str:
    aliases = client.get_registered_model(name).aliases
    rows = [["Version", "Aliases", "Registered, UTC", "Val mIoU", "Commit", "Data"]]
    for number, version in versions_of(client, name).items():
        tags = version.tags
        changed = " with changes" if tags.get("uncommitted_changes") == "true" else ""
        generated = ", generated" if tags.get("generated_scenes") == "true" else ""
        rows.append(
            [
                number,
                ", ".join(sorted(alias for alias, held in aliases.items() if str(held) == number)),
                f"{datetime.fromtimestamp(version.registered_ms / 1000, UTC):%Y-%m-%d %H:%M}",
                tags.get("val_miou", ""),
                tags.get("git_commit", "")[:10] + changed,
                tags.get("data_fingerprint", "")[:10] + generated,
            ]
        )
    history = ["\n    ".join([str(each), *each.gates]) for each in decisions(client, name)]
    return "\n".join([as_markdown(rows), "", *history]).strip()


def origin(version: Version) -> str:
    """As YAML. `settings` can be pasted into params.yaml as an experiment."""
    frames = {split: content.frames for split, content in version.manifest.splits.items()}
    return as_yaml(
        {
            "version": int(version.number),
            "mlflow_run": version.run_id,
            **dict(sorted(version.tags.items())),
            "frames": frames,
            "settings": version.artifact(SETTINGS_FILE),
        }
    )
