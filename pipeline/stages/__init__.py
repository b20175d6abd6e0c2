"""One module for each kind of stage in dvc.yaml."""

from typing import TYPE_CHECKING, NamedTuple

from pipeline.project import Project, Results

if TYPE_CHECKING:
    from pipeline.experiment import Experiment
    from pipeline.params import MlflowSettings


class Stage(NamedTuple):
    """What a stage's `run` is given."""

    project: Project
    experiment: "Experiment"
    mlflow: "MlflowSettings"

    @property
    def results(self) -> Results:
        return self.project.results(self.experiment.name)
