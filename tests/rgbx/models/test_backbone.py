import math

import huggingface_hub.constants
import onnx
import pytest
import timm
import torch
from safetensors.torch import save_file

import rgbx
from rgbx.data.manifest import Manifest
from rgbx.experiments.experiment import resolve
from rgbx.experiments.network_check import check_networks
from rgbx.export.export import export
from rgbx.export.settings import ExportSettings
from rgbx.inference.rewrite import InferenceNetwork
from rgbx.models.backbone import Backbone
from rgbx.models.folder import read_config, save_model
from tests.tiny import architecture, job, train


@pytest.fixture
def weights(tmp_path):
    resnet = timm.create_model("test_resnet", zero_init_last=False).eval()
    save_file(resnet.state_dict(), tmp_path / "weights.safetensors")
    return tmp_path / "weights.safetensors", resnet


def test_a_weights_file_gives_timms_features_for_three_channels_and_for_one(weights):
    path, resnet = weights
    grey = torch.randn(1, 1, 64, 64)
    expected = resnet.forward_features(grey.expand(-1, 3, -1, -1))
    torch.testing.assert_close(
        Backbone("test_resnet", path).eval()(grey.repeat(1, 3, 1, 1))[3], expected
    )
    torch.testing.assert_close(
        Backbone("test_resnet", path, in_channels=1).eval()(grey)[3], expected
    )


def test_weights_that_cannot_be_had_are_an_error_with_the_cure(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(
        rgbx.RgbxError, match=r"could not be downloaded.*path of a safetensors file"
    ):
        rgbx.LRFNet(num_classes=9)


def test_wrong_files_are_refused(weights, tmp_path):
    path, resnet = weights
    torch.save(resnet.state_dict(), tmp_path / "weights.pth")
    for name, file, message in (
        ("resnet18", path, "does not hold the weights of timm's resnet18"),
        ("test_resnet", tmp_path / "weights.pth", "loads no pickles"),
        ("test_resnet", tmp_path / "absent", "do not exist"),
        ("resnet_18", False, "Did you mean 'resnet18'"),
    ):
        with pytest.raises(rgbx.RgbxError, match=message):
            Backbone(name, file)


FAMILIES = ["test_convnext", "regnety_002", "mobilenetv3_small_050", "test_efficientnet"]


def stored(name, folder, **options):
    """A timm model whose branches all count, and the file of its weights."""
    model = timm.create_model(name, **options).eval()
    for parameter in model.parameters():
        if parameter.ndim == 1:
            parameter.data.uniform_(0.5, 1)
    save_file(model.state_dict(), folder / name)
    return model, folder / name


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_gives_timms_features_and_rounds_sizes_up(name, tmp_path):
    model, path = stored(name, tmp_path)
    backbone, image = Backbone(name, path).eval(), torch.randn(1, 3, 64, 96)
    expected = model.forward_intermediates(image, intermediates_only=True)[-4:]
    torch.testing.assert_close(backbone(image), expected)
    sizes = [features.shape[2:] for features in backbone(torch.randn(1, 3, 17, 45))]
    assert sizes == [(5, 12), (3, 6), (2, 3), (1, 2)]
    grey = Backbone(name, path, in_channels=1).eval()(image[:, :1])
    torch.testing.assert_close(grey, backbone(image[:, [0, 0, 0]]), atol=1e-3, rtol=1e-3)


def test_a_dilated_mobilenet_computes_the_strided_ones_features_more_densely(tmp_path):
    name = "tf_mobilenetv3_small_minimal_100"  # without the gates that pool over all positions
    _, path = stored(name, tmp_path)
    image = torch.randn(1, 3, 97, 129)
    dense, strided = (Backbone(name, path, 3, stride).eval()(image)[3] for stride in (16, 32))
    torch.testing.assert_close(dense[..., ::2, ::2], strided, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("model", "backbone"),
    [("lrfnet", FAMILIES[0]), ("glpnet", FAMILIES[2]), ("lrfnet", FAMILIES[3])],
)
@pytest.mark.slow
def test_other_families_are_trained_and_exported_with_their_own_normalisation(
    scene_shards, tmp_path, model, backbone
):
    settings = job(model, epochs=6, learning_rate=5e-3, short_side=48)
    settings = settings.model_copy(update={"architecture": architecture(model, backbone=backbone)})
    config, network, _ = train(settings, scene_shards["mfnet"])
    own = timm.get_pretrained_cfg(backbone)
    assert config.inputs.rgb_mean == pytest.approx([255 * value for value in own.mean])
    assert config.inputs.rgb_std == pytest.approx([255 * value for value in own.std])
    folded = InferenceNetwork(config.inputs, network)
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in folded.modules())

    save_model(tmp_path / "model", config, network)
    lenient = ExportSettings(int8_margin=5, calibration_frames=8)
    record = export(tmp_path / "model", scene_shards["mfnet"], tmp_path, lenient)
    assert [outcome.refused for outcome in record.outcomes.values()] == [None, None]
    weights = onnx.load(tmp_path / "model.int8.onnx").graph.initializer
    in_int8 = sum(math.prod(w.dims) for w in weights if w.data_type == onnx.TensorProto.INT8)
    assert in_int8 > sum(math.prod(w.dims) for w in weights) / 3  # gates stay in float32


def test_resnets_keep_the_training_splits_normalisation(folders, scene_shards):
    manifest = Manifest.read(scene_shards["mfnet"] / "manifest.json")
    assert read_config(folders / "mfnet").inputs == manifest.model_inputs


@pytest.mark.parametrize(
    ("model", "backbone", "reason"),
    [
        ("glpnet", "test_vit", "no feature pyramid"),
        ("lrfnet", "hrnet_w18_small", "cannot be run one at a time"),
        ("glpnet", "ghostnet_050", "Set network.output_stride to 32"),
        ("lrfnet", "mobilevit_xxs", "fails when it is trained or exported"),
    ],
)
@pytest.mark.slow
def test_a_backbone_that_cannot_serve_is_refused_with_the_reason(model, backbone, reason):
    written = {"data": {"path": "."}, "model": model, "network": {"backbone": backbone, "width": 8}}
    with pytest.raises(rgbx.RgbxError, match=rf"network.backbone: .*{reason}"):
        check_networks([resolve("x", written)])
