import huggingface_hub.constants
import pytest
import timm
import torch
from safetensors.torch import save_file

import rgbx
from rgbx.models.backbone import Backbone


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
