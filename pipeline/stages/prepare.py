"""Raw data, or generated scenes, to shards."""

from pipeline.stages import Stage
from rgbx.base.atomic import replacing
from rgbx.data.prepare import prepare
from rgbx.data.scenes import write_scenes


def run(stage: Stage) -> None:
    data = stage.experiment.data
    if data.path:
        raw = stage.project.locate(data.path)
    else:
        assert data.dataset and data.scenes
        raw = stage.results.scenes
        with replacing(raw) as folder:
            write_scenes(folder, data.dataset, data.scenes, data.seed)
    manifest = prepare(raw, stage.results.shards, data)
    counts = (
        f"{split.frames} {name}{' (held out)' if split.held_out else ''}"
        for name, split in manifest.splits.items()
    )
    print(f"Prepared {'generated scenes' if manifest.generated else 'frames'}: {', '.join(counts)}")
