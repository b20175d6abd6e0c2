"""`rgbx promote`: the gates in order, the comparison, and the decision."""

from collections.abc import Iterator
from pathlib import Path

from mlflow.pyfunc import PyFuncModel

from pipeline.config.params import PromotionSettings
from pipeline.project.paths import Project
from pipeline.registry import gates
from pipeline.registry.gates import Gate
from pipeline.registry.history import champion, decide
from pipeline.registry.versions import Version
from rgbx.base.errors import RgbxError
from rgbx.base.tables import as_markdown
from rgbx.data.shards import ShardReader
from rgbx.evaluation.metrics import Scores
from rgbx.inference.backends.eager import load_eager
from rgbx.inference.segmenter import Segmenter


def promote(
    project: Project, candidate: Version, limits: PromotionSettings, reason: str, override: bool
) -> bool:
    client, name = candidate.client, candidate.name
    reigning = champion(client, name)
    if reigning == candidate.number:
        print(f"Version {reigning} is already the champion of {name}.")
        return True
    holder = Version(client, name, reigning) if reigning else None
    unvalidated = "val" not in candidate.metrics
    checked = list(_gates(project, candidate, holder, limits, override))
    verdicts = [[gate.name, "pass" if gate.passed else "FAIL", gate.finding] for gate in checked]
    print(as_markdown([["Gate", "Verdict", "Finding"], *verdicts]), end="\n\n")
    failed = ", ".join(gate.name for gate in checked if not gate.passed)
    outcome = f"failed: {failed}" if failed else "passed the gates"
    decision = decide(
        client,
        name,
        action="refused" if failed else "promoted",
        version=candidate.number,
        previous=reigning,
        why=f"{reason} ({outcome})" if reason else outcome,
        without_validation=unvalidated and override,
        gates=[": ".join(verdict)[:300] for verdict in verdicts],
    )
    print(decision)
    return not failed


def _gates(
    project: Project,
    candidate: Version,
    holder: Version | None,
    limits: PromotionSettings,
    override: bool,
) -> Iterator[Gate]:
    manifest, recorded = candidate.manifest, candidate.metrics.get("val")
    frames = ShardReader(_shards(project, candidate), "val") if recorded else None
    try:
        model = candidate.load()
        model.predict(gates.blank_pair(manifest))
    except RgbxError as error:
        yield Gate("Stored model", False, str(error))
        return
    yield Gate(
        "Stored model", True, f"version {candidate.number} loads from the registry and predicts"
    )
    segmenter = _segmenter(model)
    if frames and recorded:
        with candidate.model_folder() as folder:
            yield gates.reproduces(load_eager(folder), frames, recorded, limits)
    elif override:
        yield Gate("Validation", True, "overridden: no score was checked or compared")
    else:
        yield Gate("Validation", False, "no score on val; pass --without-validation and --reason")
    try:
        rival = _segmenter(holder.load()) if holder else None
        yield (same := gates.matches(segmenter, manifest, rival))
        if frames and holder and rival and same.passed:
            own, theirs = (gates.deployed_scores(model, frames) for model in (segmenter, rival))
            _print_comparison(candidate, holder, own, theirs, len(frames))
            yield from gates.compares(own, theirs, manifest.labels.classes, limits)
    except RgbxError as error:
        yield Gate("Comparison", False, f"{error} To do without, remove the alias in `rgbx ui`.")
    if limits.latency_ms:
        yield gates.fast_enough(segmenter, manifest, limits.latency_ms)


def _segmenter(model: PyFuncModel) -> Segmenter:
    return model.unwrap_python_model().segmenter


def _shards(project: Project, version: Version) -> Path:
    fingerprint = version.manifest.fingerprint
    if shards := project.shards_with(fingerprint):
        return shards
    raise RgbxError(
        f"No shards in results/ hold the validation frames of version {version.number} (data "
        f"{fingerprint[:10]}). Bring them back with `dvc pull`, or prepare the data that "
        f"`rgbx versions {version.name} --version {version.number}` shows."
    )


def _print_comparison(
    candidate: Version, holder: Version, own: Scores, theirs: Scores, frames: int
) -> None:
    names = [*candidate.manifest.labels.classes, "Mean"]
    rows = [
        [name, f"{old:.2f}", f"{new:.2f}", f"{new - old:+.2f}"]
        for name, old, new in zip(
            names, [*theirs.iou, theirs.miou], [*own.iou, own.miou], strict=True
        )
        if old is not None and new is not None
    ]
    heading = ["IoU", f"Champion, version {holder.number}", f"Version {candidate.number}", "Change"]
    kind = "generated scenes" if candidate.manifest.generated else "frames"
    print(f"{as_markdown([heading, *rows])}\n\nOn the same {frames} {kind} of val, single scale.")
    if holder.tags.get("data_fingerprint") != candidate.manifest.fingerprint:
        print("The champion comes from other data, which may have held these frames in train.")
    print()
