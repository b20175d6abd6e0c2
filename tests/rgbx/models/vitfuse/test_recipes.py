import pytest

from rgbx import RgbxError
from rgbx.experiments.experiment import resolve
from rgbx.models.vitfuse import MODEL


def experiment(model="vitfuse", recipe="quick", **sections):
    return resolve("a", {"model": model, "recipe": recipe, **sections})


@pytest.mark.parametrize("recipe", ["quick", "tuned"])
@pytest.mark.parametrize(
    ("data", "branch", "blended"),
    [
        ({"dataset": "nyuv2"}, "geometry", False),
        ({"x_kind": "depth"}, "geometry", False),
        ({"dataset": "pst900"}, "contrast", True),
        ({"dataset": "nyuv2", "x_kind": "hha"}, "contrast", False),
    ],
)
def test_the_recipe_goes_by_the_kind_of_second_image(recipe, data, branch, blended):
    network = experiment(recipe=recipe, data={"path": "."} | data).network
    assert (network["x_branch"], bool(network["blend"])) == (branch, blended)


def test_the_kind_is_never_guessed():
    with pytest.raises(RgbxError, match=r"a\.data\.x_kind: vitfuse needs it: thermal, depth"):
        experiment(data={"path": "."})


@pytest.mark.parametrize("kind", ["thermal", "hha"])
def test_geometry_is_refused_before_any_work_to_what_is_not_depth(kind):
    with pytest.raises(RgbxError, match=f"a.network.x_branch: geometry is for depth.* has {kind}"):
        experiment(data={"path": ".", "x_kind": kind}, network={"x_branch": "geometry"})


def test_the_kind_is_asked_for_beside_other_problems():
    with pytest.raises(RgbxError, match=r"(?s)a\.network\.blend.*a\.data\.x_kind"):
        experiment(data={"path": "."}, network={"blend": 2})


def test_a_recipe_can_set_data_for_one_kind(monkeypatch):
    for_depth = MODEL.recipes["quick"]["x_kinds"]["depth"]
    monkeypatch.setitem(for_depth, "data", {"val_fraction": 0.37})
    assert experiment(data={"path": ".", "dataset": "nyuv2"}).data.val_fraction == 0.37


def test_a_users_setting_holds_over_that_for_the_kind():
    data = {"path": ".", "dataset": "nyuv2"}
    assert experiment(data=data, network={"blend": 0.2}).network["blend"] == 0.2


def test_cached_views_are_refused_to_a_network_that_learns_throughout():
    with pytest.raises(RgbxError, match="cached_views: glpnet has no frozen encoder"):
        experiment("glpnet", data={"path": "."}, train={"cached_views": 100})
