"""Variants of an experiment, built by its steps in results/.variants/.

Each step writes into a folder that is named by its fingerprint, and that links to the earlier
steps' files. So whatever two variants share is made once, and finished work is kept.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.cluster.session import connected
from pipeline.config.params import Params
from pipeline.project.paths import Project, link_to
from pipeline.stages.resume_records import ResumeRecords
from pipeline.stages.runner import StageRunner
from rgbx.base.digests import digest
from rgbx.base.locks import exclusive
from rgbx.data.manifest import Manifest
from rgbx.experiments.experiment import Experiment
from rgbx.experiments.results import Results
from rgbx.experiments.step import Step, run_outdated
from rgbx.experiments.steps import steps_after_prepare, steps_of
from rgbx.training.job import History, Job


@dataclass
class _VariantRunner(StageRunner):
    variants: "Variants"

    def for_step(self, step: Step, key: str) -> "_VariantRunner":
        earlier, results = self.results, Results(self.variants.root / f"{step.name}-{key}")
        link_to(results.shards, earlier.shards.resolve())
        if step.name != steps_after_prepare(self.experiment, "train")[0].name:
            _link_files(earlier.folder, results.folder)
        return replace(self, results=results)

    def train(self, step: Step, job: Job) -> History:
        self.variants.connect()
        return super().train(step, job)


class Variants:
    def __init__(self, project: Project, params: Params, owner: str) -> None:
        self.project, self._params, self._owner = project, params, owner
        self.root = project.root.resolve() / "results" / ".variants"
        self._ray = ExitStack()
        self._prepared: dict[str, Results] = {}

    @contextmanager
    def reserved(self) -> Iterator[None]:
        refusal = "Another table or sweep is running in this project."
        with exclusive(self.root / "lock", refusal), self._ray:
            yield
            ResumeRecords(self.project, self._params.mlflow, self._owner).forget()

    def connect(self) -> None:
        """One Ray serves all trainings until the reservation ends."""
        self._ray.enter_context(connected(self._params.cluster))

    def runner(self, experiment: Experiment, title: str) -> StageRunner:
        """With the experiment's shards. Each command prepares once, to see the raw files anew."""
        data, own = experiment.data, self.project.results(experiment.name)
        plain = StageRunner(experiment, own, self.project, self._params, title, self._owner)
        key = digest(data.model_dump(mode="json"), plain.start_frames().model_dump())
        results = self._prepared.get(key, Results(self.root / f"prepare-{key}"))
        runner = _VariantRunner(
            experiment, results, self.project, self._params, title, self._owner, self
        )
        if key not in self._prepared:
            raw = self.project.locate(data.path) if data.path else None
            written = self._params.experiments.get(experiment.name)
            if (
                raw
                and not raw.exists()
                and written
                and written.data == data
                and own.shards.exists()
            ):
                print(f"{raw} is absent, so the shards of {experiment.name} are used.")
                runner.results = own
            else:
                steps_of(experiment)["prepare"].run(runner)
            self._prepared[key] = runner.results
        return runner

    def manifest(self, experiment: Experiment) -> Manifest:
        return Manifest.read(self.runner(experiment, experiment.name).results.manifest)

    def build(self, experiment: Experiment, title: str, last: str = "evaluate") -> Results:
        return run_outdated(self.runner(experiment, title), steps_after_prepare(experiment, last))


def _link_files(source: Path, target: Path) -> None:
    for path in (*source.iterdir(), *source.glob("plots/*")):
        if not path.name.startswith(".") and path.name not in ("plots", "shards"):
            link_to(target / path.relative_to(source), path)
