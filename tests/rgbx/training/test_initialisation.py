import pytest
import torch

from rgbx import RgbxError
from rgbx.data.manifest import Manifest
from rgbx.models.folder import load_model
from rgbx.training.initialisation import starting_network
from tests.tiny import architecture, job, train


def from_folder(model, folder, **changes):
    return job(model).model_copy(update={"pretrained": str(folder), **changes})


@pytest.mark.parametrize(("model", "dataset"), [("lrfnet", "mfnet"), ("glpnet", "nyuv2")])
def test_all_is_taken_over_but_the_rows_of_new_classes(folders, scene_shards, model, dataset):
    manifest = Manifest.read(scene_shards[dataset] / "manifest.json")
    names = manifest.labels.classes
    labels = manifest.labels.model_copy(update={"classes": [names[3], "new", names[1]]})
    manifest = manifest.model_copy(update={"labels": labels})
    network = starting_network(from_folder(model, folders / dataset), manifest).eval()
    pair = torch.randn(1, 3, 48, 64), torch.randn(1, 1, 48, 64)
    found, stored = network(*pair), load_model(folders / dataset)[1](*pair)
    torch.testing.assert_close(found[:, [0, 2]], stored[:, [3, 1]])
    assert found[:, 1].std() < 1e-6


def test_the_training_goes_on_from_the_stored_model(folders, scene_shards):
    fresh = job("lrfnet", learning_rate=1e-4)
    fine_tuned = fresh.model_copy(update={"pretrained": str(folders / "mfnet")})
    losses = [train(each, scene_shards["mfnet"])[2][-1]["loss"] for each in (fine_tuned, fresh)]
    assert losses[0] < losses[1] / 2


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (architecture("glpnet"), "is lrfnet, not glpnet"),
        (architecture("lrfnet", width=8, slim=True), "Set width: 16, slim: false under network"),
    ],
)
def test_another_network_is_refused_with_what_to_write(folders, scene_shards, other, message):
    manifest = Manifest.read(scene_shards["mfnet"] / "manifest.json")
    with pytest.raises(RgbxError, match=message):
        starting_network(from_folder("lrfnet", folders / "mfnet", architecture=other), manifest)


def test_the_prior_bias_gives_each_class_its_weighted_share(scene_shards):
    manifest = Manifest.read(scene_shards["mfnet"] / "manifest.json")
    pixels = torch.tensor(manifest.splits["train"].class_pixels)
    weighted = pixels / torch.log(1.02 + pixels / pixels.sum())
    network = starting_network(job("glpnet", {"class_weights": True}, prior_bias=True), manifest)
    for classifier in (network.decoder.classifier, *network.decoder.auxiliary):
        shares = classifier.bias.softmax(0)
        torch.testing.assert_close(shares, weighted / weighted.sum(), atol=1e-4, rtol=0)
