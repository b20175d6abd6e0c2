import ast
import shutil
import sys
import threading
from pathlib import Path

import pytest

from pipeline.config.params import read_params
from pipeline.stages.steps import stage_steps
from rgbx.base import source
from rgbx.experiments.step import fingerprint
from rgbx.models.catalogue import find_model
from tests.tiny import VARIED, job, train

TRAININGS = {"pretrain", "train"}
USING_THE_NETWORK = {*TRAININGS, "mean_weights", "evaluate", "report", "export"}


def stamps():
    params = read_params(Path(__file__).parents[3] / "params.yaml")
    steps = stage_steps(params.experiments["demo_lrfnet"], params.mlflow)
    return {name: fingerprint(step) for name, step in steps.items()}


@pytest.fixture
def outdated(tmp_path, monkeypatch):
    """The code is read from a copy. Gives the steps that edits to that copy have outdated."""
    before = stamps()
    for package in source.PACKAGES:
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(source.package_folder(package), tmp_path / package, ignore=ignored)
    for module in ("rgbx.base.source", "pipeline.stages.steps"):
        monkeypatch.setattr(f"{module}.package_folder", lambda package: tmp_path / package)
    return lambda: {name for name, stamp in stamps().items() if stamp != before[name]}


def test_comments_docstrings_layout_and_new_functions_outdate_nothing(tmp_path, outdated):
    for file in tmp_path.rglob("*.py"):
        tree = ast.parse(file.read_text())
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = "Other words."
        file.write_text(f"# A comment.\n{ast.unparse(tree)}\n")
    with (tmp_path / "rgbx/training/losses.py").open("a") as file:
        file.write("def unused():\n    return 1\n")
    assert outdated() == set()


@pytest.mark.parametrize(
    ("file", "old", "new", "steps"),
    [
        ("rgbx/training/losses.py", "1.02", "1.03", TRAININGS),
        ("rgbx/training/optimizers.py", "SGD_MOMENTUM = 0.9", "SGD_MOMENTUM = 0.8", TRAININGS),
        ("rgbx/training/optimizers.py", "import Ranger", "import Ranger21 as Ranger", TRAININGS),
        ("rgbx/training/settings.py", "// self.batch_size", "% self.batch_size", TRAININGS),
        ("rgbx/training/augmentation/geometric.py", "< 0.5", "< 0.4", TRAININGS),
        ("rgbx/models/lrfnet/bisenet.py", "mixed + self", "mixed - self", USING_THE_NETWORK),
        ("rgbx/models/lrfnet/loss.py", ".square()", ".abs()", USING_THE_NETWORK),
        (
            "rgbx/frames/preprocessing.py",
            "INTER_AREA",
            "INTER_CUBIC",
            {"prepare", *USING_THE_NETWORK},
        ),
        ("rgbx/models/lrfnet/mean_weights.py", "s / n", "s // n", {"mean_weights"}),
        ("rgbx/data/readers/layouts.py", "infrared", "heat", {"prepare"}),
        ("rgbx/evaluation/cost.py", "// 2", "// 3", {"evaluate"}),
        ("rgbx/export/quantise.py", "FINE_STRIDE = 4", "FINE_STRIDE = 8", {"export"}),
        ("pipeline/report/page.html", "Scores", "Figures", {"report"}),
        ("pipeline/registry/served_model.py", '"records"', '"list"', {"register"}),
        ("rgbx/training/loop.py", "Lower train.learning_rate", "Lower the rate", set()),
        ("rgbx/training/losses.py", "threshold: float", "threshold: int", set()),
        ("rgbx/training/checkpoints.py", "KEPT = 2", "KEPT = 3", set()),
        ("rgbx/models/glpnet/network.py", "rgb + x", "rgb - x", set()),
        ("pipeline/cluster/train_job.py", "= 180", "= 200", set()),
        ("pipeline/scaffold/init.py", "= 96", "= 97", set()),
    ],
)
@pytest.mark.slow
def test_an_edit_outdates_the_steps_that_it_can_change(tmp_path, outdated, file, old, new, steps):
    text = (tmp_path / file).read_text()
    assert old in text
    (tmp_path / file).write_text(text.replace(old, new))
    # `register` reaches much of the package, and is harmless to repeat.
    assert outdated() - ({"register"} - steps) == steps


def test_a_new_release_outdates_nothing(tmp_path, outdated):
    file = tmp_path / "rgbx/base/version.py"
    file.write_text(file.read_text().replace('VERSION = "', 'VERSION = "9'))
    assert '"9' in file.read_text()
    assert outdated() == set()


def test_all_code_that_a_training_runs_is_in_its_digest(scene_shards, monkeypatch):
    """Seen by a profiler, which knows nothing of how the digest follows names."""
    called, followed = set(), set()
    look_up = source._Module._look_up

    def recording(module, name):
        followed.add((module._name, name))
        return look_up(module, name)

    def profile(frame, event, _):
        module = frame.f_globals.get("__name__", "")
        if event == "call" and module.startswith("rgbx.") and module not in source.WITHOUT_EFFECT:
            called.add((module, frame.f_code.co_qualname.partition(".")[0]))

    monkeypatch.setattr(source._Module, "_look_up", recording)
    monkeypatch.setattr(source, "_parsed", source._Module)
    source.code_digest("rgbx.training.loop:Training", find_model("lrfnet").network)
    settings = job("lrfnet", {"ohem": True}, [[0.5] * 9] * 2, short_side=48, **VARIED)
    threading.setprofile(profile)
    sys.setprofile(profile)
    try:
        train(settings, scene_shards["mfnet"])
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
    assert len(called) > 40
    assert {entry for entry in called - followed if not entry[1].startswith("<")} == set()
