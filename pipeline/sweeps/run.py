"""`rgbx sweep`, from the first trial to the summary."""

from contextlib import suppress

from pipeline.config.params import Params
from pipeline.project.paths import Project
from pipeline.stages.variants import Variants
from pipeline.sweeps.journal import JOURNAL_FILE, Journal, latest
from pipeline.sweeps.summary import FILES, write_summary
from pipeline.sweeps.sweep import Sweep
from pipeline.sweeps.tuning import run_trials
from pipeline.tracking.live_run import LiveRun
from pipeline.tracking.tracker import Tracker, TrackingError, explained
from rgbx.base.errors import RgbxError
from rgbx.experiments.experiment import Experiment


def run_sweep(project: Project, params: Params, name: str, base: Experiment) -> None:
    variants = Variants(project, params, f"sweep.{name}")
    with variants.reserved():
        sweep = Sweep(name, base, params, variants)
        journal = sweep.journal
        sweep.save()
        with LiveRun(project, params.mlflow, journal.record).closing():
            try:
                if sweep.trials_left():
                    variants.connect()
                    sweep.get_ready()
                    run_trials(sweep)
            finally:
                sweep.close_runs()
            print(f"\n{write_summary(journal, sweep.settings, sweep.folder)}")
            _tidy(project, params, sweep)
            if journal.ranked()[0].miou is None:
                raise RgbxError("No trial finished.")
    print(f"The table and the plot are in {latest(project, name).relative_to(project.root)}.")
    print(f"To write the winner into params.yaml: rgbx sweep {name} --adopt")


def _tidy(project: Project, params: Params, sweep: Sweep) -> None:
    """Log the summary, and end what kills have left of this sweep under other settings."""
    sweep.journal.folder(project).delete()
    with suppress(TrackingError, OSError), explained(params.mlflow):
        tracker = Tracker(project, params.mlflow, patient=False)
        run_id = tracker.open(sweep.journal.record)
        for file in FILES:
            tracker.client.log_artifact(run_id, str(sweep.folder / file))
        for path in sweep.folder.parent.glob(f"*/{JOURNAL_FILE}"):
            if path.parent.resolve() != sweep.folder.resolve():
                earlier = Journal.read(path)
                earlier.folder(project).delete()
                for record in filter(None, [earlier.record, *(t.record for t in earlier.trials)]):
                    tracker.abandon(record)
