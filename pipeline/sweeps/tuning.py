"""A sweep on Ray Tune. Tune's own way to resume loads pickles, so the journal serves instead."""

import logging
import os
import tempfile
from types import SimpleNamespace
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import Searcher

from pipeline.cluster.session import last_line
from pipeline.sweeps.journal import SCORE
from pipeline.sweeps.sweep import Sweep
from pipeline.sweeps.trial import run_trial

TUNE_SWITCHES = {
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
}


class _Search(Searcher):
    def __init__(self, sweep: Sweep) -> None:
        super().__init__(SCORE, "max")
        self._sweep = sweep

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune writes its state down, and nothing reads it

    def suggest(self, trial_id: str) -> Any:
        spec = self._sweep.next_trial()
        return {"spec": spec} if spec else Searcher.FINISHED

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The sweep hears it through `_Listener`."""


class _Listener(tune.Callback):
    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Trial, result: Any, **_: Any
    ) -> None:
        self._sweep.record_result(trial.config["spec"].number, result)

    def on_trial_complete(self, iteration: int, trials: Any, trial: Trial, **_: Any) -> None:
        self._sweep.end(trial.config["spec"].number)

    def on_trial_error(self, iteration: int, trials: Any, trial: Trial, **_: Any) -> None:
        self._sweep.record_result(
            trial.config["spec"].number, {"failure": last_line(trial.get_error())}
        )
        self._sweep.end(trial.config["spec"].number)


def run_trials(sweep: Sweep) -> None:
    os.environ.update(TUNE_SWITCHES)
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory() as scratch:
        # A trial only waits for its workers. With a CPU of its own it could starve them.
        on_this_node = tune.PlacementGroupFactory(
            [{f"node:{ray.util.get_node_ip_address()}": 0.001}]
        )
        tune.Tuner(
            tune.with_resources(run_trial, on_this_node),
            tune_config=tune.TuneConfig(
                search_alg=_Search(sweep),
                scheduler=_asha(sweep),
                num_samples=sweep.trials_left(),
                max_concurrent_trials=sweep.side_by_side,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name=sweep.name, storage_path=scratch, callbacks=[_Listener(sweep)], verbose=0
            ),
        ).fit()


def _asha(sweep: Sweep) -> ASHAScheduler | None:
    """It knows the scores of the trials that ended before this start."""
    if sweep.settings.first_cut == 1:
        return None
    first = max(1, min(99, round(100 * sweep.settings.first_cut)))
    asha = ASHAScheduler("percent", SCORE, "max", 100, first, 2, stop_last_trials=False)
    for trial in sweep.journal.trials:
        if trial.status in ("finished", "stopped"):
            earlier: Any = SimpleNamespace(trial_id=f"earlier {trial.number}")
            unused: Any = None
            asha.on_trial_add(unused, earlier)
            for percent, miou in (point for point in trial.validations() if point[0] < 100):
                asha.on_trial_result(unused, earlier, {"percent": percent, SCORE: miou})
    return asha
