"""A sweep as the driver sees it: which trial comes next, and what has become of each."""

import uuid
from typing import Any

from pipeline.cluster.capacity import jobs_that_fit, may_grow, plan_resources, release
from pipeline.cluster.session import storage
from pipeline.config.params import Params, check_backbones
from pipeline.project.paths import link_to
from pipeline.stages.configure import stamps
from pipeline.stages.plan import plan_training
from pipeline.stages.variants import Variants
from pipeline.sweeps.journal import JOURNAL_FILE, SCORE, Journal, Trial, latest
from pipeline.sweeps.space import Space
from pipeline.sweeps.summary import as_text
from pipeline.sweeps.trial import Work
from pipeline.tracking.live_run import LiveRun
from pipeline.tracking.record import RunRecord, now_ms
from rgbx.base.digests import digest, file_digest
from rgbx.base.errors import RgbxError
from rgbx.data.manifest import MANIFEST_FILE
from rgbx.experiments.experiment import Experiment
from rgbx.training.job import AttentionMeans

DECIDING_STAGES = ("pretrain", "mean_weights", "train", "evaluate")
ENDS = {"finished": "FINISHED", "stopped": "KILLED", "failed": "FAILED", "running": "KILLED"}


class Sweep:
    def __init__(self, name: str, base: Experiment, params: Params, variants: Variants) -> None:
        self.name, self.settings = name, params.sweep(name)
        self._params, self._variants, self._project = params, variants, variants.project
        self._space = Space(self.settings, base.varied({"evaluate": {"robustness_frames": 0}}))
        check_backbones(self._space.probes)
        self._corner = self._space.probes[0]
        if "val" not in variants.manifest(self._corner).splits:
            raise RgbxError(
                f"A sweep chooses on val, and {base.name} has none. Set data.val_fraction."
            )
        self.folder = self._project.root / "sweeps" / name / self._digest()
        self.journal = self._opened(base)
        self._store = self.journal.folder(self._project)
        self._waiting = [t for t in self.journal.trials if t.status in ("running", "failed")]
        self._runs: dict[int, LiveRun] = {}
        self._reservations: dict[int, str] = {}
        self._shared_means: dict[str, Any] = {}
        self.side_by_side = 1

    def trials_left(self) -> int:
        wanted = int(min(self.settings.trials, self._space.size()))
        return len(self._waiting) + max(0, wanted - len(self.journal.trials))

    def get_ready(self) -> None:
        """Decide how many trials run at once, and train a first step that all can share."""
        cluster, train = self._params.cluster, self._corner.train
        fitting = jobs_that_fit(plan_resources(cluster, train.workers, train.device))
        self.side_by_side = min(self.settings.side_by_side or fitting, self.trials_left())
        resources = plan_resources(cluster, train.workers, train.device, self.side_by_side)
        if not may_grow(cluster):
            self.side_by_side = min(self.side_by_side, jobs_that_fit(resources))
        print(
            f"{self.trials_left()} trial(s) to run, {self.side_by_side} at a time, on {resources}"
        )
        guided = {self._first_step(probe): probe for probe in self._space.probes if probe.guided}
        if len(guided) == 1:
            [(key, probe)] = guided.items()
            results = self._variants.build(probe, f"{probe.name} [{self.name}]", "mean_weights")
            self._shared_means[key] = AttentionMeans.read(results.mean_weights).rows()

    def next_work(self) -> Work | None:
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
                return self._work(trial)
            except RgbxError as error:
                self.hear(trial.number, {"failure": " ".join(str(error).split())})
                self.end(trial.number)
        return None

    def hear(self, number: int, result: dict[str, Any]) -> None:
        trial = self.journal.trials[number - 1]
        if "reservation" in result:
            self._reservations[number] = result["reservation"]
        elif "note" in result:
            print(f"Trial {number}: {result['note']}")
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

    def _work(self, trial: Trial) -> Work:
        experiment, cluster = self._space.experiment(trial.values), self._params.cluster
        frames = self._variants.manifest(experiment).splits
        if "val" not in frames:
            raise RgbxError("These settings leave no val split.")
        train, folder = experiment.train, self._store / str(trial.number)
        stage = self._variants.stage(experiment, self._variants.prepared(experiment), self.name)
        means = self._shared_means.get(self._first_step(experiment)) if experiment.guided else None
        plan, first = plan_training(stage, "train", means), None
        if experiment.guided and not means:
            first = plan_training(stage, "pretrain").order(folder / "first")
        resources = plan_resources(cluster, train.workers, train.device, self.side_by_side)
        if not trial.record:
            tags = plan.record.tags | {"sweep": self.name}
            changes = {"name": f"{self.name} trial {trial.number}", "tags": tags, "history": []}
            trial.record = plan.record.model_copy(update=changes)
            trial.epochs = train.epoch_count(frames["train"].frames)
        self.save()
        work = Work(
            trial.number, first, plan.order(folder), experiment.evaluate, resources, cluster
        )
        self._runs[trial.number] = self._run(trial.record)
        return work

    def _run(self, record: RunRecord) -> LiveRun:
        return LiveRun(self._project, self._params.mlflow, record, self.journal.record)

    def _close(self, trial: Trial, run: LiveRun) -> None:
        scores = None if trial.miou is None else {"val/miou": trial.miou}
        trial.logged = run.close(ENDS[trial.status], scores)
        self.save()

    def _first_step(self, experiment: Experiment) -> str:
        stamped = stamps(experiment, self._params.mlflow)
        return digest(stamped["prepare"], stamped.get("pretrain"))

    def _digest(self) -> str:
        """Of all that decides the trials. Neither adopting nor asking for more changes it."""
        probes = self._space.probes
        weights = set(filter(None, map(self._variants.start_digest, probes)))
        stamped = [stamps(probe, self._params.mlflow) for probe in probes]
        return digest(
            self.settings.model_dump(include={"space", "first_cut", "seed"}),
            file_digest(self._variants.prepared(self._corner).shards / MANIFEST_FILE),
            [self._corner.name, sorted(weights)],
            [[each.get(stage) for stage in DECIDING_STAGES] for each in stamped],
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
