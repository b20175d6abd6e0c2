import copy
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openvino
import openvino.opset13 as op
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.flop_counter import FlopCounterMode

import rgbx
from rgbx.bench.compare import compare, table
from rgbx.bench.workload import Workload
from rgbx.inference.backends.cuda_graph import OVERFLOW, device_mask
from rgbx.inference.backends.openvino_cpu import COMPILED_SIZES, OPTIONS
from rgbx.inference.backends.winograd import use_winograd
from rgbx.inference.loading import segmenter_for
from rgbx.inference.masks import best_classes, confidences
from rgbx.inference.rewrite import InferenceNetwork
from rgbx.models.network import FusionNetwork, Heads, conv_block
from tests.tiny import CPU

sides = st.integers(1, 70)


def untrained(model, **settings):
    """With offsets, and with BN statistics that let the images through to the logits."""
    workload = Workload.untrained(model, **{"backbone": "test_resnet", "width": 16} | settings)
    for name, values in workload.network.state_dict().items():
        if name.endswith("offsets.weight"):
            values.normal_(0, 0.01)
    batch = torch.randn(4, 3, 64, 64), torch.randn(4, 1, 64, 64)
    with torch.no_grad():
        for _ in range(6):
            workload.network.train()(*batch)
    workload.network.eval()
    return workload


@given(st.integers(1, 9), st.integers(1, 9), st.integers(2, 40), sides, sides, st.integers(0, 99))
def test_masks_are_those_of_full_size_logits(h, w, classes, height, width, seed):
    random = np.random.default_rng(seed)
    logits = random.normal(size=(h, w, classes)).astype(np.float32)
    logits[..., 0] += random.uniform(0, 3)  # so that some cells have one winner
    full = F.interpolate(
        torch.tensor(logits).permute(2, 0, 1)[None], (height, width), mode="bilinear"
    )
    probabilities = full[0].softmax(0).numpy()
    chosen = np.take_along_axis(probabilities, best_classes(logits, (height, width))[None], 0)[0]
    np.testing.assert_allclose(chosen, probabilities.max(0), atol=1e-5)
    np.testing.assert_allclose(confidences(logits, (height, width)), chosen, atol=1e-5)


@pytest.mark.parametrize(
    ("size", "dilation"), [((16, 16), 1), ((17, 23), 1), ((19, 21), 2), ((15, 37), 8)]
)
def test_winograd_equals_the_convolution(size, dilation):
    x, kernel, bias = (
        torch.randn(1, 64, *size),
        torch.randn(64, 64, 3, 3) / 24,
        torch.randn(1, 64, 1, 1),
    )
    source, spread = op.parameter(list(x.shape), np.float32), [dilation] * 2
    convolved = op.convolution(source, kernel.numpy(), [1, 1], spread, spread, spread)
    model = openvino.Model([op.relu(op.add(op.add(convolved, bias.numpy()), source))], [source])
    use_winograd(model)
    assert "Convolution" not in {node.get_type_name() for node in model.get_ops()}
    expected = F.relu(F.conv2d(x, kernel, padding=dilation, dilation=dilation) + bias + x)
    found = openvino.Core().compile_model(model, "CPU", OPTIONS)(x.numpy())[0]
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("lrfnet", {"width": 64}),
        ("lrfnet", {"width": 64, "slim": True}),
        ("lrfnet", {"fusion": "rgb_only"}),
        ("lrfnet", {"fusion": "stacked_input"}),
        ("lrfnet", {"fusion": "lfm_after_ffm", "fem": False}),
        ("glpnet", {"width": 64, "lcfm_stages": [1, 4]}),
        ("glpnet", {"gcfm": "sum", "decoder": False}),
    ],
)
def test_openvino_gives_the_networks_logits(model, settings):
    workload = untrained(model, **settings)
    before = copy.deepcopy(workload.network.state_dict())
    fastest, plain = (segmenter_for(*workload, CPU, runtime) for runtime in ("auto", "torch"))
    rgb, readings = workload.config.inputs.resample(*workload.scene((131, 150)), 1)
    readings[:9] = np.nan
    assert "OpenVINO" in fastest.backend
    expected = plain.logits(rgb, readings)
    variation = expected.std((0, 1)).mean()
    assert np.abs(fastest.logits(rgb, readings) - expected).max() < variation / 1000
    assert all(map(torch.equal, before.values(), workload.network.state_dict().values()))


def test_many_sizes_from_many_threads(folders):
    fastest, plain = (rgbx.load(folders / "nyuv2", "cpu", runtime) for runtime in ("auto", "torch"))
    workload = Workload.named(str(folders / "nyuv2"))
    pairs = [workload.scene((40 + 9 * n, 90 - 7 * n)) for n in range(COMPILED_SIZES + 2)] * 4
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda pair: fastest.predict_with_confidence(*pair), pairs))
    for pair, (mask, confidence) in zip(pairs, answers, strict=True):
        expected = plain.predict_with_confidence(*pair)
        assert np.mean(mask == expected[0]) > 0.999
        np.testing.assert_allclose(confidence, expected[1], atol=1e-4)


def test_the_rewrite_leaves_no_batch_norm_and_one_thermal_channel():
    workload = Workload.untrained("lrfnet")
    network = InferenceNetwork(workload.config.inputs, workload.network).to("meta")
    with FlopCounterMode(display=False) as counter:
        network(
            torch.zeros(1, 480, 640, 3, device="meta"), torch.zeros(1, 480, 640, 1, device="meta")
        )
    two_channels_of_two_stems = 2 * 2 * 240 * 320 * 64 * 49
    assert (counter.get_total_flops() / 2 + two_channels_of_two_stems) / 1e9 == pytest.approx(
        31.8, abs=0.05
    )
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in network.modules())


@pytest.mark.parametrize("dataset", ["mfnet", "nyuv2"])
@pytest.mark.slow
def test_what_a_gpu_replays_is_one_graph_and_notices_overflow(folders, dataset):
    workload = Workload.named(str(folders / dataset))
    working = workload.config.inputs.resample(*workload.scene((96, 128)), 1)
    half = InferenceNetwork(workload.config.inputs, workload.network, torch.float16)
    rgb, x = map(torch.tensor, working)
    with torch.no_grad():
        mask = torch.compile(device_mask, backend="eager", fullgraph=True, dynamic=False)(
            half, (99, 140), rgb, x
        )
        assert (device_mask(half, (99, 140), rgb, x * 1e9) == OVERFLOW).all()
    expected = segmenter_for(*workload, CPU, "torch").indices(*working, (99, 140))
    assert np.mean(mask.numpy() == expected) > 0.995


@pytest.mark.slow
def test_every_runtime_of_the_bench_computes_the_same_mask(folders):
    workload = Workload.named(str(folders / "nyuv2"))
    rows = compare(workload, workload.scene((64, 96)), CPU, seconds=0)
    assert {"Plain PyTorch", "ONNX Runtime", "OpenVINO", "rgbx", "rgbx, INT8"} <= {
        r.runtime for r in rows
    }
    for row in rows:
        assert row.pixels_equal > (90 if row.runtime.endswith(("INT8", "bfloat16")) else 99.9)
        assert row.speedup == rows[0].mask_ms / row.mask_ms
    assert len(table(rows).splitlines()) == len(rows) + 2


def test_telemetry_is_off_before_either_runtime_can_be_imported():
    script = (
        "import os, sys, rgbx, openvino_telemetry;"
        "assert not {'openvino', 'onnxruntime'} & sys.modules.keys();"
        "assert openvino_telemetry.Telemetry.opted_out_by_env();"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    )
    subprocess.run([sys.executable, "-c", script], env={}, check=True)


@pytest.mark.slow
def test_the_second_image_reaches_the_network_on_a_processor_without_avx512(folders):
    """Both as rgbx writes the graph, in stock OpenVINO, and as 0.3.0 wrote it, in rgbx."""
    script = """
import sys, numpy, openvino, rgbx, torch
from rgbx.inference.onnx_network import network_as_onnx
reference = rgbx.load(sys.argv[1], "cpu", "torch")
rgb, x = numpy.zeros((64, 96, 3), "uint8"), numpy.full((64, 96, 1), 5000, "float32")
x[:9] = numpy.nan
graph = openvino.Core().read_model(network_as_onnx(reference.config.inputs, reference.network))
graph.reshape({"working_rgb": [1, 64, 96, 3], "working_x": [1, 64, 96, 1]})
stock = openvino.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
found = [stock([rgb[None], x[None]])[0][0]]
torch.where = lambda _, values, __: values.nan_to_num()
found.append(rgbx.load(sys.argv[1], "cpu").logits(rgb, x))
for logits in found:
    numpy.testing.assert_allclose(logits, reference.logits(rgb, x), atol=1e-3)
"""
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    subprocess.run([sys.executable, "-c", script, folders / "nyuv2"], env=environment, check=True)


def test_a_convolution_that_something_else_reads_keeps_its_batch_norm():
    class Shared(FusionNetwork):
        def __init__(self):
            super().__init__()
            self.layers = conv_block(4, 2, 3)
            self.layers[1].running_mean.fill_(1)

        def heads(self, rgb, x):
            features = self.layers[0](torch.cat([rgb, x], 1))
            return Heads(features + self.layers[1](features))

    config, network = untrained("lrfnet").config, Shared()
    pair = config.inputs.resample(*Workload(config, network).scene((20, 24)), 1)
    found = InferenceNetwork(config.inputs, network)(*(torch.tensor(a)[None] for a in pair))
    expected = segmenter_for(config, network, CPU, "torch").logits(*pair)
    np.testing.assert_allclose(found[0].detach(), expected, atol=1e-5)


def test_the_earlier_names_of_the_backend_still_work(folders):
    assert "OpenVINO" in rgbx.load(folders / "mfnet", "cpu", runtime="tuned").backend
    assert "PyTorch" in rgbx.load(folders / "mfnet", "cpu", runtime="torch").backend
