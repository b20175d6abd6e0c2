"""Variations of an experiment, built by the pipeline's stages in results/.variants/.

Each stage writes into a folder that is named after all that decides its outcome, and that links to
the earlier stages' files. So whatever two variants share is made once, and finished work is kept.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.cluster.session import connected
from pipeline.config.params import Params
from pipeline.project.paths import Project, link_to
from pipeline.registry.pretrained import named_start, start_digest
from pipeline.stages import Stage
from pipeline.stages.configure import stamps
from pipeline.stages.resumption import ResumeRecords
from rgbx.base.digests import digest, file_digest
from rgbx.base.errors import RgbxError
from rgbx.data.manifest import MANIFEST_FILE, Manifest
from rgbx.data.readers.catalogue import check_present
from rgbx.experiments.experiment import Experiment
from rgbx.experiments.results import Results

FINISHED = ".finished"


class Variants:
    def __init__(self, project: Project, params: Params, owner: str) -> None:
        self.project, self._params, self._owner = project, params, owner
        self._root = project.root / "results" / ".variants"
        self._unfinished = ResumeRecords(project, params.mlflow, owner)
        self._ray = ExitStack()
        self._prepared: dict[str, Results] = {}

    @contextmanager
    def reserved(self) -> Iterator[None]:
        self._root.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._root / "lock").acquire(blocking=False)
        except Timeout:
            raise RgbxError("Another table or sweep is running in this project.") from None
        with lock, self._ray:
            yield
            self._unfinished.forget()

    def connect(self) -> None:
        """One Ray serves all trainings until the reservation ends."""
        self._ray.enter_context(connected(self._params.cluster))

    def stage(self, experiment: Experiment, results: Results, title: str) -> Stage:
        return Stage(self.project, self._params, experiment, results, title, self._owner)

    def prepared(self, experiment: Experiment) -> Results:
        """Prepared once in each command, since only that shows whether the raw files changed."""
        key = digest(experiment.data.model_dump(mode="json"))
        if key not in self._prepared:
            data, own = experiment.data, self.project.results(experiment.name)
            raw = self.project.locate(data.path) if data.path else None
            unchanged = data == self._params.experiment(experiment.name).data
            if raw and not raw.exists() and unchanged and own.shards.exists():
                print(f"{raw} is absent, so the shards of {experiment.name} are used.")
                self._prepared[key] = own
            else:
                if raw:
                    check_present(raw, data)
                results = Results(self._root / f"prepare-{key}")
                _run("prepare", self.stage(experiment, results, experiment.name))
                self._prepared[key] = results
        return self._prepared[key]

    def manifest(self, experiment: Experiment) -> Manifest:
        return Manifest.read(self.prepared(experiment).shards / MANIFEST_FILE)

    def start_digest(self, experiment: Experiment) -> str | None:
        return start_digest(named_start(self.project, experiment, self._params.mlflow))

    def build(self, experiment: Experiment, title: str, last: str = "evaluate") -> Results:
        """Run the stages up to `last` that have not finished with these settings, data and code."""
        shards = self.prepared(experiment).shards
        steps = ["pretrain", "mean_weights"] * experiment.guided + ["train", "evaluate"]
        key = digest(file_digest(shards / MANIFEST_FILE), self.start_digest(experiment))
        stamped, results = stamps(experiment, self._params.mlflow), None
        for step in steps[: steps.index(last) + 1]:
            key = digest(key, stamped[step])
            earlier, results = results, Results(self._root / f"{step}-{key}")
            link_to(results.shards, shards)
            if not (results.folder / FINISHED).exists():
                if earlier:
                    _link_files(earlier.folder, results.folder)
                if step in ("pretrain", "train"):
                    self.connect()
                _run(step, self.stage(experiment, results, title))
                (results.folder / FINISHED).touch()
        assert results
        return results


def _run(step: str, stage: Stage) -> None:
    import_module(f"pipeline.stages.{step}").run(stage)


def _link_files(source: Path, target: Path) -> None:
    for path in (*source.iterdir(), *source.glob("plots/*")):
        if path.name not in (FINISHED, "plots", "shards"):
            link_to(target / path.relative_to(source), path)
