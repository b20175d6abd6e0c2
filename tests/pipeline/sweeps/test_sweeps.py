import json

import pytest
from PIL import Image
from ruamel.yaml import YAML

import rgbx
from pipeline.cli import main
from pipeline.cluster.storage import StorageFolder
from pipeline.config.params import parse_params, read_params
from pipeline.project.paths import Project
from pipeline.sweeps.adopt import adopt
from pipeline.sweeps.journal import Journal, Trial
from pipeline.sweeps.space import Space
from pipeline.tracking.record import RunRecord
from rgbx import RgbxError
from tests.pipeline.shell import CHECKOUT, LOOPBACK, runs, train_in_python

TEMPLATE = (CHECKOUT / "params.yaml").read_text()


def space(content, experiment="demo_glpnet"):
    document = YAML(typ="safe").load(TEMPLATE)
    document["sweeps"]["x"] = {"experiment": experiment, "space": YAML(typ="safe").load(content)}
    params = parse_params(document)
    return Space(params.sweeps["x"], params.experiments[experiment])


def searched(space, count, objective):
    trials = []
    for number in range(count):
        values = space.propose(trials)
        trials.append(
            Trial(number=number, values=values, status="finished", miou=objective(values))
        )
    return trials


def test_choices_are_not_repeated_and_a_whole_setting_gets_whole_values():
    grid = space("{network.contexts: {low: 1, high: 3}, train: {zoom: [[1, 1], [1, 2]]}}")
    trials = searched(grid, grid.size(), lambda _: 1)
    found = sorted(
        (trial.values["network.contexts"], trial.values["train.zoom"]) for trial in trials
    )
    assert found == [(contexts, [1, zoom]) for contexts in (1, 2, 3) for zoom in (1, 2)]


def test_the_experiments_own_values_come_first_if_the_space_holds_them():
    inside = space("{train.learning_rate: {low: 1e-3, high: 1}, network.contexts: [5, 15]}")
    assert inside.propose([]) == {"train.learning_rate": 0.005, "network.contexts": 15}
    assert (
        space("{train.learning_rate: {low: 1e-3, high: 1}, network.contexts: [5]}").current is None
    )


def test_the_search_closes_in_on_the_best_value():
    line = space("{loss: {eta: {low: 0, high: 10}}}", "demo_lrfnet")
    trials = searched(line, 30, lambda values: -abs(values["loss.eta"] - 7))
    misses = sorted(-trial.miou for trial in trials[15:])
    assert misses[7] < 1.5  # at random, half would miss by more than 2.5
    assert any(trial.values["loss.eta"] % 1 for trial in trials)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{train.lr: [1]}", "space: train.lr: unknown key. Did you mean 'learning_rate'?"),
        ("{network.contexts: [5, 0]}", "The nearest valid value is 1."),
        ("{train.learning_rate: {low: 0, high: 1, log: true}}", "above 0 for log"),
        ("{train.learning_rate: 0.1}", "give a list of choices"),
        ("{model: [lrfnet, glpnet]}", "varies one model"),
    ],
)
def test_a_bad_space_is_explained(content, message):
    with pytest.raises(RgbxError) as caught:
        space(content)
    assert message in str(caught.value)


def test_the_shipped_spaces_fit_their_experiments():
    params = read_params(CHECKOUT / "params.yaml")
    for sweep in params.sweeps.values():
        assert len(Space(sweep, params.experiments[sweep.experiment]).probes) >= 4


OWN = "{data: {dataset: mfnet, scenes: 96}, model: lrfnet, recipe: quick, train: %s}"


@pytest.mark.parametrize(
    "experiments",
    [
        [f"demo_lrfnet: {OWN % '&both {epochs: 8}'}", f"other: {OWN % '*both'}"],
        [f"other: {OWN % '&id001 {epochs: 8}'}", f"demo_lrfnet: {OWN % '*id001'}"],
        [f"other: &both {OWN % '{epochs: 8}'}", "demo_lrfnet: {<<: *both}"],
        [f"demo_lrfnet: &both {OWN % '{epochs: 8}'}", "other: {<<: *both}"],
        [f"other: &both {OWN % '{epochs: 8}'}", "demo_lrfnet: *both"],
        [f"other: {OWN % '{}'}", f"demo_lrfnet: {OWN % 'null'}"],
    ],
)
def test_adopting_changes_one_experiment_even_where_yaml_shares_its_settings(tmp_path, experiments):
    text = "selected: {}\nexperiments:\n" + "".join(f"  {e}  # mine\n" for e in experiments)
    (tmp_path / "params.yaml").write_text(text, newline="\r\n")
    before = read_params(tmp_path / "params.yaml")
    record = RunRecord(key="0" * 32, name="", started_ms=0, settings={}, tags={})
    trials = [
        Trial(
            number=miou, values={"train.samples": miou, "loss.eta": 2}, status="finished", miou=miou
        )
        for miou in (10, 30, 20)
    ]
    (tmp_path / "sweeps/x/latest").mkdir(parents=True)
    journal = Journal(
        experiment="demo_lrfnet", record=record, storage=StorageFolder("."), trials=trials
    )
    journal.write(tmp_path / "sweeps/x/latest/trials.json")
    adopt(Project(tmp_path, tmp_path), "x")
    after = read_params(tmp_path / "params.yaml")
    winner = before.experiments["demo_lrfnet"].varied(
        {"train": {"samples": 30}, "loss": {"eta": 2}}
    )
    assert after.experiments["demo_lrfnet"].as_written() == winner.as_written()
    assert after.experiments["other"] == before.experiments["other"]
    assert b"# mine\r\n" in (tmp_path / "params.yaml").read_bytes()


def test_a_space_that_changes_val_is_refused(copy):
    copy.set("sweeps.mine", "experiment=demo_glpnet")
    copy.set("sweeps.mine.space", "data.val_fraction=[0.1, 0.2]")
    assert "could not be compared" in copy("rgbx sweep mine", succeeds=False)


def test_a_local_sweep_shares_the_first_step_stops_a_bad_trial_and_is_adopted(
    unlogged, monkeypatch
):
    shell = unlogged
    shell.set("sweeps.mine", "experiment=demo_lrfnet", "trials=1")
    shell.set("sweeps.mine.space", "loss.eta=[1000000, 0.1]")
    (shell.folder / "results/demo_lrfnet/shards/test-000000.tar").unlink()
    assert "pretrain: taken from results/demo_lrfnet/pretrain" in shell("rgbx sweep mine")
    shell.set("sweeps.mine", "trials=2")
    assert "1 trial(s) to run" in shell("rgbx sweep mine")
    folder = shell.folder / "sweeps/mine/latest"
    good, bad = json.loads((folder / "trials.json").read_text())["trials"]
    assert (good["status"], bad["status"], bad["miou"]) == ("finished", "stopped", None)
    assert [run[:2] for run in runs(shell.folder)] == [
        ("mine sweep", "FINISHED"),
        ("mine trial 1", "FINISHED"),
        ("mine trial 2", "KILLED"),
    ]
    assert f"1,1,0.1,{good['miou']:.1f}"[:-1] in (folder / "ranking.csv").read_text()
    assert shell.listened <= LOOPBACK
    assert Image.open(folder / "trials.png").width > 500
    monkeypatch.chdir(shell.folder)
    metrics = json.loads((shell.folder / "results/demo_lrfnet/metrics.json").read_text())
    assert good["miou"] == metrics["val"]["miou"]
    shell.set("experiments.demo_lrfnet", "loss.eta=5")
    assert main(["sweep", "mine", "--adopt"]) == 0
    assert read_params(shell.folder / "params.yaml").experiments["demo_lrfnet"].loss.eta == 0.1
    assert "to run" not in shell("rgbx sweep mine")


def test_trials_that_differ_in_the_first_step_each_train_their_own(unlogged, tmp_path):
    """The first trial has the experiment's own seed, which no shared first step would have."""
    changes = ("train.epochs=1", "loss.eta=30", "pretrain.seed=2")
    unlogged.set("experiments.demo_lrfnet", *changes)
    unlogged.set("sweeps.mine", "experiment=demo_lrfnet", "trials=1")
    unlogged.set("sweeps.mine.space", "pretrain.seed=[1, 2, 3]")
    unlogged("rgbx sweep mine")
    [trial] = json.loads((unlogged.folder / "sweeps/mine/latest/trials.json").read_text())["trials"]

    def miou(seed):
        unlogged.set("experiments.demo_lrfnet", f"pretrain.seed={seed}")
        scenes = train_in_python(unlogged.folder, "demo_lrfnet", tmp_path / "model")
        return round(rgbx.evaluate(tmp_path / "model", scenes).miou, 3)

    assert [trial["miou"] == miou(seed) for seed in (1, 2, 3)] == [False, True, False]
