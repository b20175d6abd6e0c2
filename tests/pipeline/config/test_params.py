from importlib.resources import files
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from pipeline.config.assignments import parse_assignments
from pipeline.config.params import SECTIONS, parse_params, parse_params_text, read_params
from pipeline.config.sweeps import SweepSettings
from pipeline.stages.steps import stage_steps
from rgbx import RgbxError
from rgbx.experiments.experiment import resolve
from rgbx.experiments.network_check import check_networks
from rgbx.experiments.overrides import merge
from rgbx.experiments.step import fingerprint
from rgbx.models.catalogue import BUILT_IN

TEMPLATE = files("pipeline").joinpath("template/settings.yaml").read_text()


def params(*assignments, experiment="demo_lrfnet"):
    document = YAML(typ="safe").load(TEMPLATE)
    merge(document["experiments"][experiment], parse_assignments(assignments))
    return parse_params(document)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("train.epoch=3", "train.epoch: unknown key. Did you mean 'epochs'?"),
        ("trian.epochs=3", "trian: unknown key. Did you mean 'train'?"),
        ("epochs=3", "epochs: unknown key. It belongs under train."),
        ("pretrain.sed=3", "pretrain.sed: unknown key. Did you mean 'seed'?"),
        ("train.optimizer=rangr", "train.optimizer: 'rangr' is not valid. Did you mean 'ranger'?"),
        ("train.epochs=0", "The nearest valid value is 1."),
        ("train.epochs=1.5", "train.epochs: 1.5 is not valid"),
        ("train.epochs=true", "train.epochs: true is not valid"),
        ("train.learning_rate=.nan", "train.learning_rate: nan is not valid"),
        ("train.zoom=[2, 1]", "such as [1.0, 2.0]"),
        ("train.workers=5", "too few for LRFNet on 5 worker(s). The nearest valid value is 10."),
        ("train=3", "train: expected `key: value` lines"),
        ("model=lfrnet", "model: 'lfrnet' is not valid. Did you mean 'lrfnet'?"),
        ("model=glpnet", "Move it to selected.glpnet"),
        ("recipe=fast", "Choices: paper, quick, tuned."),
        ("data.dataset=nyu", "Did you mean 'nyuv2'?"),
        ("data.path=x", "Give either path or scenes"),
        ("data.ignore=[0]", "0 stands both in ids and in ignore"),
        ("data.homography=[[1, 0, 0], [1, 0, 0], [0, 0, 1]]", "must be invertible"),
        ("loss.auxiliary_weight=1", "lrfnet has no such setting"),
        ("network.contexts=5", "network.contexts: lrfnet has no such setting"),
        ("network.backbone=resnet81", "network.backbone: 'resnet81' is not one of timm's models"),
    ],
)
def test_a_fault_is_named_with_the_nearest_valid_setting(assignment, message):
    with pytest.raises(RgbxError) as caught:
        check_networks(params(assignment).experiments.values())
    assert message in str(caught.value)


def test_every_fault_is_listed_also_in_experiments_that_are_not_selected(tmp_path):
    text = TEMPLATE.replace("recipe: paper", "recipe: papr").replace("[demo_glpnet]", "[demo_glp]")
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(RgbxError) as caught:
        read_params(tmp_path / "params.yaml")
    assert str(caught.value).count("Did you mean 'paper'?") == 4
    assert "no experiment 'demo_glp'. Did you mean 'demo_glpnet'?" in str(caught.value)


@pytest.mark.parametrize(
    ("model", "recipe"),
    [(name, recipe) for name, model in BUILT_IN.items() for recipe in model.recipes],
)
def test_an_override_holds_for_every_training_of_every_recipe(model, recipe):
    written = {"data": {"path": "x", "x_kind": "depth"}, "model": model, "recipe": recipe}
    for train, epochs in (({"epochs": 1}, 1), ({"samples": 240, "batch_size": 8}, 3)):
        experiment = resolve("x", written | {"train": train})
        assert {t.epoch_count(80) for t, _ in experiment.trainings().values()} == {epochs}


def test_params_as_people_save_them(tmp_path):
    text = "\ufeff" + TEMPLATE.replace("0.005", "5e-3").replace("epochs: 8", "epochs: '8'")
    (tmp_path / "params.yaml").write_text(text.replace("false", "no"), newline="\r\n")
    found, expected = (
        each.model_dump(exclude={"experiments": {"__all__": {"layers"}}})
        for each in (read_params(tmp_path / "params.yaml"), params())
    )
    assert found == expected


VALUES = ["", "-1", "x", "[]", "[[]]", "{a: 1}", "{1: 1}", "true", "2020-01-01", "["]
TAKEN = {
    "data": {},
    "data.classes": {"": None},
    "data.dataset": {},
    "model": {},
    "recipe": {},
    "train.zoom": {},
    "network.pretrained": {"-1": "-1", "x": "x", "true": True},
    "loss.ohem": {"true": True},
    "evaluate.splits": {},
}


@pytest.mark.parametrize("key", TAKEN)
def test_any_value_is_taken_or_explained(key):
    taken = {}
    for value in VALUES:
        try:
            written = params(f"{key}={value}").experiments["demo_lrfnet"].as_written()
        except RgbxError as error:
            assert any(f"{lead}{key.split('.')[0]}" in str(error) for lead in ("lrfnet.", "--set "))
            assert (
                key in str(error) or key == "data.dataset"
            )  # whose absence is the section's fault
        else:
            section, _, name = key.partition(".")
            taken[value] = written[section][name] if name else written[section]
    assert taken == TAKEN[key]


def test_a_model_needs_no_entry_under_selected_and_an_absent_one_may_have_an_empty_one():
    text = TEMPLATE.replace("  glpnet: [demo_glpnet]", "  uninstalled: []")
    assert parse_params_text(text).selected == ["demo_lrfnet", "demo_vitfuse"]
    with pytest.raises(RgbxError, match=r"selected.glpnett: unknown key. Did you mean 'glpnet'"):
        parse_params_text(TEMPLATE.replace("  glpnet: [", "  glpnett: ["))


def stamps(params):
    steps = stage_steps(params.experiments["demo_lrfnet"], params.mlflow)
    return {name: fingerprint(step) for name, step in steps.items()}


def test_the_papers_experiments_stand_ready():
    found = {
        name: (
            e.network["backbone"],
            t.optimizer,
            t.schedule,
            t.learning_rate,
            t.epochs,
            t.passes_per_epoch,
            t.batch_size,
        )
        for name, e in params().experiments.items()
        if e.recipe == "paper" and (t := e.train).keep == "last" and t.weight_decay == 5e-4
    }
    assert found == {
        "paper_mfnet": ("resnet18.tv_in1k", "ranger", "cosine", 7e-5, 300, 2, 3),
        "paper_pst900": ("resnet18.tv_in1k", "ranger", "cosine", 7e-5, 300, 1, 3),
        "paper_nyuv2": ("resnet101.tv_in1k", "sgd", "poly", 0.005, 500, 1, 8),
        "paper_sunrgbd": ("resnet101.tv_in1k", "sgd", "poly", 0.001, 200, 1, 8),
    }


@pytest.mark.parametrize(
    ("assignment", "stages"),
    [
        ("data.seed=1", {"prepare"}),
        ("train.epochs=2", {"pretrain", "train"}),
        ("network.width=8", {"pretrain", "train"}),
        ("loss.class_weights=false", {"pretrain", "train"}),
        ("pretrain.epochs=2", {"pretrain"}),
        ("loss.eta=0.5", {"train"}),
        ("loss.ohem_threshold=0.5", {"train"}),
        ("evaluate.splits=[val]", {"evaluate", "export"}),
        ("export.int8_margin=1", {"export"}),
        ("evaluate.flip=true", {"evaluate"}),
        ("evaluate.workers=2", set()),
        ("train.cache_gb=1", set()),
        ("train.checkpoint_seconds=1", set()),
        ("train.seed=0", set()),
    ],
)
def test_a_setting_changes_the_stamps_of_the_stages_that_use_it(assignment, stages):
    before, after = (stamps(p) for p in (params(), params(assignment)))
    assert {stage for stage in before if before[stage] != after[stage]} == stages


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[3] / "docs/settings.md").read_text()
    shared = [*SECTIONS.values(), SweepSettings]
    assert [key for s in shared for key in s.model_fields if f"`{key}`" not in manual] == []
    for experiment in params().experiments.values():
        sections = [value for value in experiment.as_written().values() if isinstance(value, dict)]
        assert [key for section in sections for key in section if f"`{key}`" not in manual] == []
