import pytest
import timm
import torch
from safetensors.torch import save_file

from rgbx import RgbxError
from rgbx.models.vitfuse import vit
from rgbx.models.vitfuse.vit import FrozenViT

FORMS = {
    "class token with a position": {},
    "registers without positions": {"reg_tokens": 4, "no_embed_class": True, "init_values": 0.5},
    "no class token": {"class_token": False, "global_pool": "avg", "fc_norm": False},
    "normalised first": {"pre_norm": True},
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_its_features_are_timms(form, tmp_path, monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(vit.timm, "create_model", lambda *a, **k: create(*a, **k, **form))
    model = timm.create_model("test_vit").eval()
    for parameter in model.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    save_file(model.state_dict(), tmp_path / "weights")
    ours, picture = (
        FrozenViT("test_vit", tmp_path / "weights", [0.8, 0.5]),
        torch.randn(2, 3, 160, 160),
    )
    expected = model.forward_intermediates(picture, [2, 4], norm=True, intermediates_only=True)
    torch.testing.assert_close(ours(picture), torch.cat(expected, 1), atol=1e-4, rtol=0)
    assert len(ours.blocks) == 5
    assert not any(parameter.requires_grad for parameter in ours.parameters())


@pytest.mark.parametrize(
    "name", ["test_resnet", "test_convnext", "deit_tiny_distilled_patch16_224"]
)
def test_any_other_network_is_refused(name):
    with pytest.raises(RgbxError, match="not a plain ViT"):
        FrozenViT(name, False, [1])
