"""An experiment's steps. DVC's stages, tables, sweeps and `rgbx.train` all run these."""

from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from rgbx.base.atomic import replacing
from rgbx.base.plugins import LAYOUT_GROUP, plugins
from rgbx.base.schema import Document
from rgbx.base.version import VERSION
from rgbx.data.manifest import MANIFEST_FILE, Manifest
from rgbx.data.shards import ShardReader
from rgbx.evaluation.accumulator import MetricAccumulator, interval_text
from rgbx.experiments.experiment import Experiment
from rgbx.experiments.results import Results, read_json, write_json
from rgbx.experiments.runner import Runner
from rgbx.experiments.step import Step
from rgbx.models.folder import MODEL_FILES, read_config
from rgbx.models.model import ExtraTraining, Measurement
from rgbx.training.job import CURVES, History, Job

if TYPE_CHECKING:
    from rgbx.inference.backends.eager import EagerSegmenter

MANIFEST = f"shards/{MANIFEST_FILE}"
DATA_SETTINGS_KEY = "data_settings"
RECORDED_DATA_SETTINGS = {
    *("val_fraction", "test_fraction", "split_by", "seed", "exclude"),
    *("rgb_folder", "x_folder", "label_folder", "role_words", "max_offset"),
    *("jpeg_as_picture", "rename", "empty_labels", "thin_classes", "without_background"),
}
"""A model's `origin` holds them under DATA_SETTINGS_KEY, so that its data can be read again."""


def steps_of(experiment: Experiment) -> dict[str, Step]:
    """By name, in the order in which they run."""
    model = experiment.architecture.model
    layouts = tuple(entry.value for entry in plugins(LAYOUT_GROUP).values())
    data = experiment.data.model_dump(mode="json")
    steps = [Step("prepare", _prepare, data, (f"{__name__}:_prepare", *layouts))]
    measured: list[str] = []
    for declared in model.steps:
        if not experiment.model_steps:
            steps.append(Step(declared.name, partial(_skip, declared), {}))
        elif isinstance(declared, ExtraTraining):
            steps.append(_training_step(experiment, declared.name, tuple(measured)))
        else:
            code = (declared.function, model.network, "rgbx.models.folder:load_model")
            inputs = (MANIFEST, *(f"{declared.training}/model/{name}" for name in MODEL_FILES))
            steps.append(Step(declared.name, partial(_measure, declared), {}, code, inputs))
            measured.append(declared.name)
    steps.append(_training_step(experiment, "train", tuple(measured)))
    splits = {"splits": sorted(set(experiment.evaluate.splits))}
    inputs = (MANIFEST, *(f"model/{name}" for name in MODEL_FILES))
    for name, run, settings in (
        ("evaluate", _evaluate, experiment.evaluate.model_dump(exclude={"workers"})),
        ("export", _export, experiment.export.model_dump()),
    ):
        code = (
            f"{__name__}:{run.__name__}",
            model.network,
            "rgbx.inference.backends.eager:load_eager",
        )
        steps.append(Step(name, run, settings | splits, code, inputs))
    return {step.name: step for step in steps}


def steps_after_prepare(experiment: Experiment, last: str) -> list[Step]:
    """Up to and with `last`, but for the model's own steps where they would change nothing."""
    steps = steps_of(experiment)
    wanted = [*(step.name for step in experiment.model_steps), "train", "evaluate", "export"]
    return [steps[name] for name in wanted[: wanted.index(last) + 1]]


def job_for(experiment: Experiment, step: str, measurements: dict[str, Any]) -> Job:
    """The runner adds the starting weights."""
    train, loss = experiment.trainings()[step]
    recorded = RECORDED_DATA_SETTINGS | (
        {"x_unit"} if isinstance(experiment.data.x_unit, dict) else set()
    )
    origin = {
        "experiment": experiment.name,
        "step": step,
        "recipe": experiment.recipe,
        "rgbx_version": VERSION,
        DATA_SETTINGS_KEY: experiment.data.model_dump_json(include=recorded),
    }
    return Job(
        architecture=experiment.architecture,
        pretrained=False,
        train=train,
        loss=loss,
        measurements=measurements,
        origin=dict(origin),
    )


def _training_step(experiment: Experiment, name: str, measured: tuple[str, ...]) -> Step:
    train, loss = experiment.trainings()[name]
    return Step(
        name,
        partial(_train, name, measured),
        {"network": experiment.network, "train": train.effective(), "loss": loss.effective()},
        ("rgbx.training.loop:Training", experiment.architecture.model.network),
        (MANIFEST, *(f"{measurement}.json" for measurement in measured)),
        trains=True,
    )


def _prepare(runner: Runner) -> None:
    from rgbx.data.prepare import prepare
    from rgbx.data.scenes import write_scenes
    from rgbx.data.splits.history import FrameHistory

    data = runner.experiment.data
    if data.path:
        raw = runner.locate(data.path)
    else:
        assert data.dataset and data.scenes
        raw = runner.results.scenes
        with replacing(raw) as folder:
            write_scenes(folder, data.dataset, data.scenes, data.seed)
    record = runner.split_record()
    runner.keep_splits(record)  # before the shards that it may have come from are replaced
    manifest = prepare(
        raw, runner.results.shards, data, FrameHistory(record, runner.start_frames())
    )
    record.add(runner.results.shards, data)
    runner.keep_splits(record)
    counts = (
        f"{split.frames} {name}{' (held out)' if split.held_out else ''}"
        for name, split in manifest.splits.items()
    )
    print(f"Prepared {'generated scenes' if manifest.generated else 'frames'}: {', '.join(counts)}")


def _train(name: str, measured: tuple[str, ...], runner: Runner) -> None:
    measurements = {step: read_json(runner.results.measurement(step)) for step in measured}
    job = job_for(runner.experiment, name, measurements)
    job = job.model_copy(update={"start_frames": runner.start_frames()})
    _write_curves(runner.results, name, runner.train(steps_of(runner.experiment)[name], job))


def _write_curves(results: Results, step: str, history: History) -> None:
    for curve, measure in CURVES.items():
        points = [{"epoch": int(p["epoch"]), measure: p[measure]} for p in history if measure in p]
        write_json(results.curve(step, curve), points)


def _measure(declared: Measurement, runner: Runner) -> None:
    model = runner.results.of_training(declared.training).model
    [result] = runner.measure(partial(_apply, declared.function), model, "train")
    result.write(runner.results.measurement(declared.name))


def _apply(function: str, model: "EagerSegmenter", frames: ShardReader, _: range) -> Document:
    return resolve_name(function)(model.config, model.network, frames, model.device)


def _skip(declared: ExtraTraining | Measurement, runner: Runner) -> None:
    """DVC wants every output, also of a stage that has nothing to do."""
    reason, results = (
        f"With these settings {declared.name} changes nothing, and is skipped.",
        runner.results,
    )
    if isinstance(declared, ExtraTraining):
        write_json(results.of_training(declared.name).folder / "skipped.json", reason)
        _write_curves(results, declared.name, [])
    else:
        write_json(results.measurement(declared.name), reason)
    print(reason)


def _evaluate(runner: Runner) -> None:
    from rgbx.evaluation.cost import cost
    from rgbx.evaluation.evaluate import evaluate

    results, settings = runner.results, runner.experiment.evaluate
    manifest = Manifest.read(results.manifest)
    height, width = manifest.frame_size
    common = {
        "protocol": settings.protocol(),
        "scales": settings.scales,
        "flip": settings.flip,
        "generated_scenes": manifest.generated,
        **cost(read_config(results.model), (height, width)),
    }
    names, measure = manifest.labels.classes, partial(evaluate, settings=settings)
    metrics, classes, frames = {}, {}, {}
    for split in (split for split in manifest.splits if split in settings.splits):
        total = MetricAccumulator.merged(
            runner.measure(measure, results.model, split, settings.workers)
        )
        metrics[split] = total.headline() | common
        classes[split], frames[split] = total.by_class(names), total.by_frame()
        print(f"{split}: {_sentence(metrics[split], len(names))}")
    if not metrics:
        print("Nothing was scored: the data has none of the splits in evaluate.splits.")
    bars = [
        {"class": f"{split}: {name}", "iou": iou}
        for split, table in classes.items()
        for name, iou in zip(names, table["iou"], strict=True)
        if iou is not None
    ]
    write_json(results.metrics, metrics)
    write_json(results.classes, classes)
    write_json(results.frames, frames)
    write_json(results.plot("iou"), bars)


def _sentence(scores: dict[str, Any], classes: int) -> str:
    kind = "generated scenes" if scores["generated_scenes"] else "frames"
    absent = scores["absent_classes"]
    interval = f" (95%: {text})" if (text := interval_text(scores)) else ""
    return (
        "mIoU {miou:.1f}" + interval + ", mAcc {macc:.1f}, "
        "pixel accuracy {pixel_accuracy:.1f} on {frames} {kind}, {protocol}"
    ).format(kind=kind, **scores) + (
        f" ({absent} of {classes} classes are absent from the labels)" if absent else ""
    )


def _export(runner: Runner) -> None:
    """A file that fails its check is left out, and stops nothing."""
    results, experiment = runner.results, runner.experiment
    with replacing(results.export) as folder:
        if not experiment.export.precisions:
            write_json(folder / "skipped.json", "export.precisions is empty.")
            return
        from rgbx.export.export import export

        record = export(
            results.model, results.shards, folder, experiment.export, experiment.evaluate.splits
        )
    print(*record.sentences(), sep="\n")
