"""A sweep's space, checked against its experiment, and Optuna's choices in it."""

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState, create_trial

from pipeline.config.sweeps import Range, SweepSettings
from pipeline.sweeps.journal import Trial
from rgbx.base.validation import SettingsError
from rgbx.experiments.experiment import Experiment
from rgbx.experiments.overrides import nested

RANDOM_TRIALS = 4
"""Trials that are drawn at random before the results steer the choice."""
TRIES_FOR_A_NEW_POINT = 1000


class Space:
    def __init__(self, settings: SweepSettings, base: Experiment) -> None:
        self._settings, self._base = settings, base
        ends = {
            key: [content.low, content.high] if isinstance(content, Range) else content
            for key, content in settings.space.items()
        }
        self._corner = {key: values[0] for key, values in ends.items()}
        self.probes = [
            self.experiment(self._corner | {key: value})
            for key, values in ends.items()
            for value in values
        ]
        """An experiment for each choice and for each end of a range. Making them checks them."""
        self._distributions = {key: self._distribution(key) for key in settings.space}
        self.current = self._current_values()
        """The experiment's own values, if they lie in the space. They are tried first."""

    def experiment(self, values: dict[str, Any]) -> Experiment:
        try:
            return self._base.varied(nested(values))
        except SettingsError as error:
            own = f"experiments.{self._base.name}."
            raise SettingsError(
                f"space: {problem.removeprefix(own)}" for problem in error.problems
            ) from None

    def _current_values(self) -> dict[str, Any] | None:
        written, values = self._base.as_written(), {}
        for key, content in self._settings.space.items():
            if isinstance(content, Range):
                section, _, name = key.partition(".")
                own = written[section][name]
                content = [own] if own is not None and content.low <= own <= content.high else []
            for choice in content:
                with suppress(SettingsError):
                    if self.experiment({key: choice}).as_written() == written:
                        values[key] = choice
        return values if len(values) == len(self._settings.space) else None

    def size(self) -> float:
        def points(d: BaseDistribution) -> float:
            if isinstance(d, CategoricalDistribution):
                return len(d.choices)
            return d.high - d.low + 1 if isinstance(d, IntDistribution) else math.inf

        return math.prod(map(points, self._distributions.values()))

    def propose(self, trials: list[Trial]) -> dict[str, Any]:
        """New values, which depend on the seed and on `trials` alone, so no state is stored."""
        if self.current is not None and not trials:
            return self.current
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        seed = self._settings.seed * 10_007 % 2**31 + len(trials)
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.add_trials(list(self._as_optuna(trials)))
        for _ in range(TRIES_FOR_A_NEW_POINT):
            values = {
                key: value if isinstance(self._settings.space[key], Range) else json.loads(value)
                for key, value in study.ask(self._distributions).params.items()
            }
            values = {key: self._rounded(key, value) for key, value in values.items()}
            if all(values != trial.values for trial in trials):
                break
            study = optuna.create_study(
                sampler=optuna.samplers.RandomSampler(seed := seed + 10_007)
            )
        return values

    def _as_optuna(self, trials: list[Trial]) -> Iterable[optuna.trial.FrozenTrial]:
        for trial in (trial for trial in trials if trial.status in ("finished", "stopped")):
            yield create_trial(
                state=TrialState.COMPLETE if trial.status == "finished" else TrialState.PRUNED,
                value=trial.miou,
                intermediate_values={round(percent): miou for percent, miou in trial.validations()},
                distributions=self._distributions,
                params={
                    key: value
                    if isinstance(self._settings.space[key], Range)
                    else json.dumps(value)
                    for key, value in trial.values.items()
                },
            )

    def _distribution(self, key: str) -> BaseDistribution:
        content = self._settings.space[key]
        if not isinstance(content, Range):  # as JSON, since Optuna takes no lists as choices
            return CategoricalDistribution(list(dict.fromkeys(map(json.dumps, content))))
        try:
            self.experiment(
                self._corner | {key: content.low + min(1, content.high - content.low) / 2}
            )
        except SettingsError:
            return IntDistribution(int(content.low), int(content.high), content.log)
        return FloatDistribution(content.low, content.high, content.log)

    def _rounded(self, key: str, value: Any) -> Any:
        """To three digits, so that the table shows exactly what ran."""
        content = self._settings.space[key]
        if isinstance(content, Range) and isinstance(value, float):
            return min(max(float(f"{value:.3g}"), content.low), content.high)
        return value
