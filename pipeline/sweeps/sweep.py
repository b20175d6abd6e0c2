"""A sweep as the driver sees it: which trial comes next, and what has become of each."""

import uuid
from typing import Any

from pipeline.cluster.capacity import jobs_that_fit, may_grow, plan_resources, release
from pipeline.cluster.remote_job import share_inputs
from pipeline.cluster.session import storage
from pipeline.config.params import Params
from pipeline.project.paths import link_to
from pipeline.registry.pretrained import named_weights
from pipeline.stages.training import new_record
from pipeline.stages.variants import Variants
from pipeline.sweeps.journal import JOURNAL_FILE, SCORE, Journal, Trial, latest
from pipeline.sweeps.space import Space
from pipeline.sweeps.summary import as_text
from pipeline.sweeps.trial import TrialSpec
from pipeline.tracking.live_run import LiveRun
from pipeline.tracking.record import RunRecord, now_ms
from rgbx.base.digests import digest, file_digest
from rgbx.base.errors import RgbxError
from rgbx.data.manifest import Manifest
from rgbx.data.splits.frame_list import id_and_name, read_frame_list
from rgbx.experiments.experiment import Experiment
from rgbx.experiments.network_check import check_networks
from rgbx.experiments.pretrained import weights_digest
from rgbx.experiments.results import Results
from rgbx.experiments.step import fingerprint
from rgbx.experiments.steps import steps_after_prepare, steps_of

ON_VAL = {"splits": ["val"], "robustness_frames": 0}
ENDS = {"finished": "FINISHED", "stopped": "KILLED", "failed": "FAILED", "running": "KILLED"}


class Sweep:
    def __init__(self, name: str, base: Experiment, params: Params, variants: Variants) -> None:
        self.name, self.settings = name, params.sweep(name)
        self._params, self._variants, self._project = params, variants, variants.project
        self._space = Space(self.settings, base.varied({"evaluate": ON_VAL}))
        check_networks(self._space.probes)
        self._corner = self._space.probes[0]
        self._val = self._val_of(self._corner)
        for probe in self._space.probes:
            self._check_val(probe)
        self.folder = self._project.root / "sweeps" / name / self._digest()
        self.journal = self._opened(base)
        self._store = self.journal.folder(self._project)
        self._waiting = [t for t in self.journal.trials if t.status in ("running", "failed")]
        self._runs: dict[int, LiveRun] = {}
        self._reservations: dict[int, str] = {}
        self._shared: dict[str, Results] = {}
        self.side_by_side = 1

    def trials_left(self) -> int:
        wanted = int(min(self.settings.trials, self._space.size()))
        return len(self._waiting) + max(0, wanted - len(self.journal.trials))

    def get_ready(self) -> None:
        """Decide how many trials run at once, and run the steps that all can share."""
        cluster, train = self._params.cluster, self._corner.train
        fitting = jobs_that_fit(plan_resources(cluster, train.workers, train.device))
        self.side_by_side = min(self.settings.side_by_side or fitting, self.trials_left())
        resources = plan_resources(cluster, train.workers, train.device, self.side_by_side)
        if not may_grow(cluster):
            self.side_by_side = min(self.side_by_side, jobs_that_fit(resources))
        print(
            f"{self.trials_left()} trial(s) to run, {self.side_by_side} at a time, on {resources}"
        )
        sharing = {self._model_steps_key(p): p for p in self._space.probes if p.model_steps}
        if len(sharing) == 1:
            [(key, probe)] = sharing.items()
            title, last = f"{probe.name} [{self.name}]", probe.model_steps[-1].name
            self._shared[key] = self._variants.build(probe, title, last)

    def next_trial(self) -> TrialSpec | None:
        """None once all trials have started. One whose settings clash fails here."""
        while self.trials_left():
            trials = self.journal.trials
            if not self._waiting:
                values = self._space.propose(trials)
                current = values == self._space.current
                trials.append(Trial(number=len(trials) + 1, values=values, current=current))
            trial = self._waiting.pop(0) if self._waiting else trials[-1]
            trial.status, trial.error, trial.logged = "running", "", False
            print(f"Trial {trial.number}: {as_text(trial.values)}")
            try:
                return self._spec(trial)
            except RgbxError as error:
                self.record_result(trial.number, {"failure": " ".join(str(error).split())})
                self.end(trial.number)
        return None

    def record_result(self, number: int, result: dict[str, Any]) -> None:
        trial = self.journal.trials[number - 1]
        if "group" in result:
            self._reservations[number] = result["group"]
        elif "message" in result:
            print(f"Trial {number}: {result['message']}")
        elif "point" in result and trial.record:
            point = dict(result["point"])
            if point["epoch"] > len(trial.record.history):
                trial.record.history.append(point)
                self._runs[number].add(point)
                if SCORE in point:
                    percent, miou = trial.validations()[-1]
                    print(f"Trial {number}: {miou:.1f} after {percent:.0f}%")
                    self.save()
        elif "miou" in result:
            trial.status, trial.miou = "finished", result["miou"]
        elif "failure" in result:
            trial.status, trial.error = "failed", result["failure"]

    def end(self, number: int) -> None:
        trial = self.journal.trials[number - 1]
        if number in self._reservations:
            release(self._reservations.pop(number))
        if trial.status == "running":
            trial.status = "stopped"
        self.save()
        outcome = f"val mIoU {trial.miou:.2f}" if trial.miou is not None else trial.error or "ASHA"
        print(f"Trial {number} {trial.status}: {outcome}")
        if trial.status != "failed":
            (self._store / str(number)).delete()
        if number in self._runs:
            self._close(trial, self._runs.pop(number))

    def close_runs(self) -> None:
        """Also those that a kill left open, or that MLflow was away for."""
        for trial in self.journal.trials:
            if trial.record and not trial.logged:
                self._close(trial, self._runs.get(trial.number) or self._run(trial.record))

    def save(self) -> None:
        self.journal.write(self.folder / JOURNAL_FILE)

    def _val_of(self, experiment: Experiment) -> tuple[list[str], list[int]]:
        """Its frames' names, and the pixels of each class."""
        results = self._variants.runner(experiment, self.name).results
        val = Manifest.read(results.manifest).splits.get("val")
        if not val:
            raise RgbxError(
                f"A sweep chooses on val, and {experiment.name} has none. Set data.val_fraction."
            )
        entries = read_frame_list(results.shards).splits["val"]
        return [id_and_name(entry)[1] for entry in entries], val.class_pixels

    def _check_val(self, experiment: Experiment) -> None:
        if self._val_of(experiment) != self._val:
            raise RgbxError(
                "The space holds settings that change the frames or labels of val, so the trials' "
                "scores could not be compared. Take those out."
            )

    def _spec(self, trial: Trial) -> TrialSpec:
        experiment, cluster = self._space.experiment(trial.values), self._params.cluster
        runner, train = self._variants.runner(experiment, self.name), experiment.train
        frames = Manifest.read(runner.results.manifest).splits
        self._check_val(experiment)
        resources = plan_resources(cluster, train.workers, train.device, self.side_by_side)
        steps, results = steps_after_prepare(experiment, "evaluate"), runner.results
        if shared := self._shared.get(self._model_steps_key(experiment)):
            steps, results = steps[len(experiment.model_steps) :], shared
        files = {name: (results.folder / name).read_bytes() for name in steps[0].inputs}
        if not trial.record:
            record = new_record(runner, steps_of(experiment)["train"], key="")
            tags = record.tags | {"sweep": self.name}
            trial.record = record.model_copy(
                update={"name": f"{self.name} trial {trial.number}", "tags": tags, "history": []}
            )
            trial.epochs = train.epoch_count(frames["train"].frames)
        self.save()
        inputs = share_inputs(self._project, cluster, runner.results, runner.starting_weights)
        self._runs[trial.number] = self._run(trial.record)
        folder = self._store / str(trial.number)
        return TrialSpec(
            trial.number,
            experiment,
            steps,
            files,
            inputs,
            runner.start_frames(),
            folder,
            resources,
            cluster,
        )

    def _run(self, record: RunRecord) -> LiveRun:
        return LiveRun(self._project, self._params.mlflow, record, self.journal.record)

    def _close(self, trial: Trial, run: LiveRun) -> None:
        scores = None if trial.miou is None else {"val/miou": trial.miou}
        trial.logged = run.close(ENDS[trial.status], scores)
        self.save()

    def _model_steps_key(self, experiment: Experiment) -> str:
        """Equal for the experiments that can share the steps before their final training."""
        steps = [steps_of(experiment)["prepare"], *steps_after_prepare(experiment, "train")[:-1]]
        return digest(*map(fingerprint, steps))

    def _digest(self) -> str:
        """Of all that decides the trials. Neither adopting nor asking for more changes it."""
        probes, mlflow = self._space.probes, self._params.mlflow
        weights = {named_weights(self._project, probe, mlflow) for probe in probes}
        return digest(
            self.settings.model_dump(include={"space", "first_cut", "seed"}),
            file_digest(self._variants.runner(self._corner, self.name).results.manifest),
            [self._corner.name, sorted(filter(None, map(weights_digest, weights)))],
            [list(map(fingerprint, steps_after_prepare(probe, "evaluate"))) for probe in probes],
        )

    def _opened(self, base: Experiment) -> Journal:
        self.folder.mkdir(parents=True, exist_ok=True)
        link_to(latest(self._project, self.name), self.folder)
        place = storage(self._params.cluster)
        if (self.folder / JOURNAL_FILE).exists():
            return Journal.read(self.folder / JOURNAL_FILE).model_copy(update={"storage": place})
        settings = self.settings.model_dump(exclude={"trials", "side_by_side"})
        record = RunRecord(
            key=uuid.uuid4().hex,
            name=f"{self.name} sweep",
            started_ms=now_ms(),
            settings=settings | {"experiment": base.name},
            tags={"sweep": self.name},
        )
        return Journal(experiment=base.name, record=record, storage=place)
