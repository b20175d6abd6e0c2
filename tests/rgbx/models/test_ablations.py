import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import rgbx
from rgbx.models.glpnet.fusion import GlobalContextFusion
from tests.tiny import architecture


def built(model, **settings):
    torch.manual_seed(0)
    return architecture(model, **settings).build(5, 1, pretrained=False).eval()


def inputs_of(module, network, *images):
    seen = []
    module.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    network(*images)
    return seen


@pytest.fixture
def pair():
    return torch.randn(1, 3, 64, 64), torch.randn(1, 1, 64, 64)


@pytest.mark.parametrize(("fusion", "published"), [("rgb_only", 17.4), ("stacked_input", 17.9)])
def test_the_bisenets_have_the_published_size(fusion, published):
    with torch.device("meta"):
        network = rgbx.LRFNet(9, pretrained=False, fusion=fusion).eval()
        with FlopCounterMode(display=False) as counter:
            network(torch.zeros(1, 3, 480, 640), torch.zeros(1, 1, 480, 640))
    assert round(sum(p.numel() for p in network.parameters()) / 1e6, 1) == 13.3
    assert counter.get_total_flops() / 2e9 == pytest.approx(published, rel=0.01)


@pytest.mark.parametrize("fusion", ["rgb_only", "stacked_input"])
def test_only_the_rgb_bisenet_is_blind_to_thermal(pair, fusion):
    network, (rgb, x) = built("lrfnet", fusion=fusion), pair
    assert torch.equal(network(rgb, x), network(rgb, -x)) == (fusion == "rgb_only")


@pytest.mark.parametrize(
    ("fusion", "join"), [("addition", sum), ("concatenation", lambda both: torch.cat(both, 1))]
)
def test_simple_fusion_joins_each_path_before_the_ffm(pair, fusion, join):
    net, rgb, x = built("lrfnet", fusion=fusion), pair[0], pair[1].repeat(1, 3, 1, 1)
    paths = [net.rgb_spatial(rgb), net.x_spatial(x)], [net.rgb_context(rgb), net.x_context(x)]
    torch.testing.assert_close(inputs_of(net.path_fusion, net, *pair), list(map(join, paths)))


def test_one_lfm_after_an_ffm_for_each_modality_and_without_fem(pair):
    net = built("lrfnet", fusion="lfm_after_ffm", fem=False)
    rgb, x = pair[0], pair[1].repeat(1, 3, 1, 1)
    colour = net.path_fusion(net.rgb_spatial(rgb), net.rgb_context(rgb))
    thermal = net.x_path_fusion(net.x_spatial(x), net.x_context(x))
    first, second = (layer.weight[:, :, 0, 0] for layer in net.late_fusion.attend)
    w = torch.einsum("oc,nchw->nohw", second @ first, torch.cat([colour, thermal], 1)).sigmoid()
    torch.testing.assert_close(net.heads(*pair).attention, (w,))
    torch.testing.assert_close(inputs_of(net.head, net, *pair), [w * colour + (1 - w) * thermal])


@pytest.mark.parametrize("stages", [[], [1], [2], [3], [4], [1, 2, 3, 4]])
def test_the_baseline_adds_at_every_stage_and_lcfm_acts_where_it_stands(pair, stages):
    net = built("glpnet", lcfm_stages=stages, gcfm="none", decoder=False)
    fusions = {int(s): m for s, m in net.early_alignment.items()} | {4: net.local_fusion}
    fusions = {stage: module for stage, module in fusions.items() if module}
    assert list(fusions) == stages
    rgb, depths = pair[0], net.x_stream(pair[1])
    for stage, (layers, depth) in enumerate(zip(net.rgb_stream.stages, depths, strict=True), 1):
        if stage in fusions:
            fusions[stage].offsets.weight.data.normal_(0, 0.1)
        rgb = fusions.get(stage, torch.add)(layers(rgb), depth)
    torch.testing.assert_close(net.heads(*pair).logits, net.decoder.classifier(net.mix(rgb)))


def test_var1_ignores_depth_and_var2_adds_it_first():
    rgb, depth = torch.randn(2, 2, 8, 4, 5)
    whole, var1, var2 = (GlobalContextFusion(8, 3, source) for source in ("both", "rgb", "sum"))
    whole.x_pooling = whole.rgb_pooling
    for variant in (var1, var2):
        variant.load_state_dict(whole.state_dict(), strict=False)
    # Attending to the same K contexts twice is attending to them once.
    torch.testing.assert_close(var1(rgb, depth), whole(rgb, rgb))
    torch.testing.assert_close(var2(rgb, depth), whole(rgb + depth, rgb + depth))


def test_without_multi_grid_stage_4_is_dilated_as_usual():
    with torch.device("meta"):
        network = rgbx.GLPNet(40, pretrained=False, backbone="resnet50", multi_grid=None)
    assert [block.conv2.dilation[0] for block in network.x_stream.stages[3]] == [1, 2, 2]
