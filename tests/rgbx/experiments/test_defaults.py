import pytest

from rgbx.experiments.defaults import model_for

TINY = {"backbone": "test_resnet", "width": 16}


@pytest.mark.parametrize(
    ("dataset", "recipe", "overrides", "model"),
    [
        ("mfnet", "quick", {}, "vitfuse"),
        ("nyuv2", "tuned", {"train": {"epochs": 1}, "network": {"width": 64}}, "vitfuse"),
        ("mfnet", "paper", {}, "lrfnet"),
        ("nyuv2", "paper", {}, "glpnet"),
        ("mfnet", "quick", {"network": {"slim": True}}, "lrfnet"),
        ("nyuv2", "quick", {"network": TINY}, "glpnet"),
        ("mfnet", "quick", {"train": {"epocs": 1}}, "vitfuse"),
        ("mfnet", "paper", {"train": {"epocs": 1}}, "lrfnet"),
    ],
)
def test_the_default_is_vitfuse_unless_only_a_papers_model_fits(dataset, recipe, overrides, model):
    assert model_for({"path": ".", "dataset": dataset}, recipe, overrides) == model
