"""One module for each kind of stage in dvc.yaml."""

from typing import TYPE_CHECKING, NamedTuple

from pipeline.project.paths import Project
from rgbx.experiments.results import Results

if TYPE_CHECKING:
    from pipeline.config.params import Params
    from rgbx.experiments.experiment import Experiment


class Stage(NamedTuple):
    """What a stage's `run` is given."""

    project: Project
    params: "Params"
    experiment: "Experiment"
    results: Results
    title: str
    """What progress bars and MLflow runs are called."""
    owner: str
    """The experiment, table or sweep whose end makes this stage's checkpoints needless."""

    @classmethod
    def of(cls, project: Project, params: "Params", name: str) -> "Stage":
        return cls(project, params, params.experiment(name), project.results(name), name, name)
