import inspect
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import rgbx
from rgbx.data.settings import DataSettings
from rgbx.data.shards import ShardReader
from rgbx.inference.backends.eager import EagerSegmenter
from rgbx.inference.loading import BACKENDS
from rgbx.models.catalogue import BUILT_IN, find_model
from rgbx.models.folder import save_model
from rgbx.training.losses import Criterion
from tests.tiny import CPU, architecture, job, measured, train

pytestmark = pytest.mark.parametrize("model", BUILT_IN)


def criterion_of(model, network):
    settings = find_model(model).loss(ohem=True)
    labels = DataSettings(path=".", classes=list("abcde")).label_scheme()
    return Criterion(settings, [1] * 5, network.loss(settings, labels, measured([[0.5] * 5] * 2)))


@given(height=st.integers(16, 70), width=st.integers(16, 70), x_channels=st.sampled_from([1, 3]))
def test_logits_have_the_inputs_size(model, height, width, x_channels):
    network = architecture(model).build(5, x_channels, pretrained=False).eval()
    logits = network(torch.randn(1, 3, height, width), torch.randn(1, x_channels, height, width))
    assert logits.shape == (1, 5, height, width)


def test_every_parameter_gets_a_gradient(model):
    network = architecture(model).build(5, 1, pretrained=False)
    heads = network.heads(torch.randn(2, 3, 50, 70), torch.randn(2, 1, 50, 70))
    criterion_of(model, network)(heads, torch.randint(5, (2, 50, 70))).sum().backward()
    learning = (item for item in network.named_parameters() if item[1].requires_grad)
    assert [name for name, parameter in learning if parameter.grad is None] == []


def test_both_images_reach_the_logits(model):
    network = architecture(model).build(5, 1, pretrained=False).eval()
    rgb, x = torch.randn(1, 3, 32, 32), torch.randn(1, 1, 32, 32)
    assert not torch.equal(network(rgb, x), network(rgb, -x))
    assert not torch.equal(network(rgb, x), network(-rgb, x))


@pytest.mark.slow
def test_network_and_loss_compile_as_one_graph(model):
    network = architecture(model).build(5, 1, pretrained=False)
    criterion = criterion_of(model, network)

    def loss(rgb, x, label):
        return criterion(network.heads(rgb, x), label)

    batch = torch.randn(2, 3, 40, 40), torch.randn(2, 1, 40, 40), torch.randint(5, (2, 40, 40))
    with torch.random.fork_rng([]):  # for dropout
        expected = loss(*batch)
    torch.testing.assert_close(
        torch.compile(loss, backend="eager", fullgraph=True)(*batch), expected
    )


def test_it_is_stored_loaded_and_deployed_with_the_same_logits(model, scene_shards, tmp_path):
    config, network, _ = train(job(model, short_side=48), scene_shards["nyuv2"])
    save_model(tmp_path, config, network)
    frame = ShardReader(scene_shards["nyuv2"], "test")[0]
    pair = config.inputs.resample(frame.rgb[:77], frame.x[:77], config.scale)
    expected = EagerSegmenter(config, network, CPU).logits(*pair)
    for backend in BACKENDS:
        np.testing.assert_allclose(
            rgbx.load(tmp_path, "cpu", backend).logits(*pair), expected, atol=1e-4
        )


def test_its_constructor_takes_its_settings_with_their_defaults(model):
    declared = find_model(model)
    keywords = inspect.signature(pkgutil.resolve_name(declared.network)).parameters.values()
    defaults = {k.name: k.default for k in keywords if k.kind is k.KEYWORD_ONLY}
    assert defaults == declared.settings().model_dump(exclude={"pretrained"})


def test_no_code_outside_its_folder_names_it(model):
    """But for the catalogue and the top-level names. Its fusion modules are there for all."""
    root = Path(rgbx.__file__).parents[1]
    naming = {
        str(file.relative_to(root))
        for package in ("rgbx", "pipeline")
        for file in (root / package).rglob("*.py")
        if file.parent.name != model
        and re.search(rf'"{model}"|models[. ](import )?{model}(?!\.fusion)', file.read_text())
    }
    assert naming == {"rgbx/__init__.py", "rgbx/models/catalogue.py"}
