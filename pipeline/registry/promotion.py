"""`rgbx promote`: the gates in order, and the decision."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mlflow.pyfunc import PyFuncModel

from pipeline.config.params import PromotionSettings
from pipeline.project.paths import Project
from pipeline.registry import gates
from pipeline.registry.gates import Gate
from pipeline.registry.history import champion, decide
from pipeline.registry.versions import Version, find_version
from pipeline.report.changes import changes_text, write_changes
from rgbx.base.errors import RgbxError
from rgbx.base.tables import as_markdown
from rgbx.data.shards import ShardReader
from rgbx.evaluation.comparison import ComparedModel, IncomparableError, compare, in_shards
from rgbx.experiments.seen import frames_of, shards_with
from rgbx.inference.backends.eager import load_eager
from rgbx.inference.segmenter import Segmenter

OVERRIDE = "pass --without-validation and --reason"


@dataclass
class Promotion:
    project: Project
    candidate: Version
    limits: PromotionSettings
    override: bool
    """Whether it may go without a score, or without a comparison that cannot be made."""
    overridden: bool = False

    def run(self, reason: str, dry_run: bool) -> bool:
        client, name, number = self.candidate.client, self.candidate.name, self.candidate.number
        reigning = champion(client, name)
        if reigning == number:
            print(f"Version {reigning} is already the champion of {name}.")
            return True
        checked = list(self._gates(find_version(client, name, reigning) if reigning else None))
        verdicts = [[g.name, "pass" if g.passed else "FAIL", g.finding] for g in checked]
        print(as_markdown([["Gate", "Verdict", "Finding"], *verdicts]), end="\n\n")
        failed = ", ".join(gate.name for gate in checked if not gate.passed)
        outcome = f"failed: {failed}" if failed else "passed the gates"
        action = "refused" if failed else "promoted"
        if dry_run:
            print(f"Version {number} would be {action} ({outcome}). Nothing is recorded.")
            return not failed
        decision = decide(
            client,
            name,
            reigning,
            action=action,
            version=number,
            why=f"{reason} ({outcome})" if reason else outcome,
            without_validation=self.overridden,
            gates=[": ".join(verdict)[:300] for verdict in verdicts],
        )
        print(decision)
        return not failed

    def _gates(self, holder: Version | None) -> Iterator[Gate]:
        candidate, limits = self.candidate, self.limits
        manifest, recorded = candidate.manifest, candidate.metrics.get("val")
        shards = self._shards() if recorded else None
        try:
            model = candidate.load()
            model.predict(gates.blank_pair(manifest))
        except RgbxError as error:
            yield Gate("Stored model", False, str(error))
            return
        finding = f"version {candidate.number} loads from the registry and predicts"
        yield Gate("Stored model", True, finding)
        segmenter = _segmenter(model)
        if shards and recorded:
            with candidate.model_folder() as folder:
                yield gates.reproduces(
                    load_eager(folder), ShardReader(shards, "val"), recorded, limits
                )
        else:
            yield self._unless_overridden("Validation", "It has no score on val.")
        try:
            rival = _segmenter(holder.load()) if holder else None
            yield (same := gates.matches(segmenter, manifest, rival))
            if shards and holder and rival and same.passed:
                compared = self._compared(holder, rival), self._compared(candidate, segmenter)
                comparison = compare(*compared, in_shards(shards, "val"), limits.least_frames)
                write_changes(comparison, self.project.changes_page)
                print(changes_text(comparison, self.project.changes_page), end="\n\n")
                yield from gates.compares(comparison, limits)
        except IncomparableError as error:
            yield self._unless_overridden("Unseen frames", str(error))
        except RgbxError as error:
            yield Gate(
                "Comparison", False, f"{error} To do without, remove the alias in `rgbx ui`."
            )
        if limits.latency_ms:
            yield gates.fast_enough(segmenter, manifest, limits.latency_ms)

    def _unless_overridden(self, gate: str, problem: str) -> Gate:
        self.overridden = self.override
        if self.override:
            return Gate(gate, True, f"Overridden. {problem}")
        return Gate(gate, False, f"{problem} To do without, {OVERRIDE}.")

    def _compared(self, version: Version, segmenter: Segmenter) -> ComparedModel:
        frames = frames_of(segmenter.config, self.project.all_shards(), self.project.splits)
        return ComparedModel(version.uri, segmenter, frames)

    def _shards(self) -> Path:
        version, fingerprint = self.candidate, self.candidate.manifest.fingerprint
        if shards := shards_with(fingerprint, self.project.all_shards()):
            return shards
        raise RgbxError(
            f"No shards in results/ hold the validation frames of version {version.number} (data "
            f"{fingerprint[:10]}). Bring them back with `dvc pull`, or prepare the data that "
            f"`rgbx versions {version.name} --version {version.number}` shows."
        )


def _segmenter(model: PyFuncModel) -> Segmenter:
    return model.unwrap_python_model().segmenter
