import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper

import rgbx
from pipeline.cli import main
from rgbx.bench.workload import Workload
from rgbx.data.shards import ShardReader
from rgbx.evaluation.evaluate import evaluate
from rgbx.export import export as exporting
from rgbx.export.nodes import Nodes
from rgbx.export.preprocessing import write_preprocessing
from rgbx.export.settings import ExportSettings
from rgbx.frames.sensor import Sensor
from rgbx.inference.backends.eager import load_eager
from rgbx.inference.onnx_network import INPUTS, OPSET
from tests.raw import scene, with_a_block_zeroed

SENSORS = [
    ("thermal", "uint8", None, False),
    ("thermal", "uint16", None, True),
    ("thermal", "float32", None, False),
    ("depth", "uint16", "mm", True),
    ("depth", "uint16", "sunrgbd", True),
    ("depth", "float32", "m", True),
    ("hha", "uint8", None, False),
]
HOMOGRAPHY = [[1.1, 0.05, 3.3], [-0.02, 0.95, -2.6], [1e-4, 0, 1]]


@pytest.fixture(scope="module", params=["mfnet", "nyuv2"])
def exported(request, folders, scene_shards, tmp_path_factory):
    model, shards = folders / request.param, scene_shards[request.param]
    out, settings = tmp_path_factory.mktemp("export"), ExportSettings(int8_margin=2)
    return model, shards, out, exporting.export(model, shards, out, settings, ["val", "test"])


@pytest.fixture(scope="module")
def inputs():
    return Workload.untrained("lrfnet", backbone="test_resnet").config.inputs


def preprocessed(inputs, scale, rgb, x):
    nodes = Nodes("read")
    write_preprocessing(nodes, inputs, scale)
    given = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)
        for name, array in (("rgb", rgb), ("x", x))
    ]
    graph = helper.make_graph(
        nodes.written, "", given, [onnx.ValueInfoProto(name=n) for n in INPUTS]
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", OPSET)])
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return [batch[0] for batch in session.run(None, {"rgb": rgb, "x": x})]


@pytest.mark.parametrize("kind", SENSORS)
@given(
    st.sampled_from([1, 0.5, 0.25, 1 / 3, 0.77]),
    st.tuples(st.integers(3, 30), st.integers(3, 30)),
    st.sampled_from([1, 2, 4]),
    st.sampled_from([None, None, HOMOGRAPHY]),
    st.sampled_from([{}, {"size": [50, 70]}, {"usual_size": [41, 66]}]),
)
def test_the_graphs_preprocessing_is_that_of_training(
    inputs, kind, scale, size, x_step, homography, sizes
):
    fields = dict(zip(("kind", "dtype", "unit", "zero_is_missing"), kind, strict=True))
    sensor = Sensor(**fields, homography=homography)
    inputs, random = (
        inputs.model_copy(update={"sensor": sensor} | sizes),
        np.random.default_rng(0),
    )
    rgb = random.integers(0, 256, (4 * size[0], 4 * size[1], 3), np.uint8)
    greatest = 9 if sensor.dtype == "float32" else np.iinfo(sensor.dtype).max
    x = random.uniform(1, greatest, (x_step * size[0], x_step * size[1], 3)).astype(sensor.dtype)
    x[0], x[:, 1] = 0, -9999 if sensor.dtype == "float32" else greatest
    if sensor.dtype == "float32":
        x[-1, -1] = np.nan
        x[-1, 0], x[1, -1] = 65535, 65.535
    x = x if sensor.channels == 3 else x[..., 0].copy()
    found, expected = preprocessed(inputs, scale, rgb, x), inputs.resample(rgb, x, scale)
    assert np.abs(found[0].astype(int) - expected[0]).max() <= 1
    # Where just half of a pixel has readings, rounding decides whether it counts as missing.
    both = ~np.isnan(found[1]) & ~np.isnan(expected[1])
    assert np.mean(np.isnan(found[1]) == np.isnan(expected[1])) > 0.9
    reach = np.nanmax(sensor.readings(x))
    np.testing.assert_allclose(found[1][both], expected[1][both], atol=1e-3 * reach)


@pytest.mark.parametrize("fisheye", [False, True])
def test_the_graph_applies_lenses_a_scale_and_a_byte_order(inputs, fisheye):
    matrix = [[70, 0, 40], [0, 70, 30], [0, 0, 1]]
    lens = {"camera_matrix": matrix, "distortion": [-0.3, 0.1, 0, 0], "fisheye": fisheye}
    sensor = Sensor(
        kind="depth",
        dtype="uint16",
        unit=0.0002,
        zero_is_missing=True,
        homography=[[2, 0.1, -3], [0, 2, 5], [0, 0, 1]],
        homography_sizes=[[120, 160], [60, 80]],
        lenses={"x": lens},
        swap_bytes=True,
    )
    inputs = inputs.model_copy(update={"sensor": sensor})
    rgb, x = scene(0)[0], scene(0, (60, 80))[1].byteswap()
    found, expected = preprocessed(inputs, 1, rgb, x)[1], inputs.resample(rgb, x, 1)[1]
    assert 1400 <= np.nanmean(expected) <= 1800
    assert np.isclose(found, expected, atol=10, equal_nan=True).mean() > 0.999


@pytest.mark.parametrize("scale", [0.7, 0.75, 476 / 480])
def test_a_full_frame_is_shrunk_to_the_very_same_grey_levels(inputs, scale):
    rgb = np.random.default_rng(0).integers(100, 104, (480, 640, 3), np.uint8)
    x = rgb[..., 0].astype(inputs.sensor.dtype)
    found, expected = preprocessed(inputs, scale, rgb, x)[0], inputs.resample(rgb, x, scale)[0]
    assert np.mean(found != expected) < 1e-4


def test_the_record_holds_each_files_own_score(exported):
    model, shards, out, record = exported
    assert sorted(path.name for path in out.iterdir()) == [
        "export.json",
        "model.int8.onnx",
        "model.onnx",
    ]
    exact, int8 = record.outcomes["float32"], record.outcomes["int8"]
    for split, miou in exact.miou.items():
        expected = evaluate(load_eager(model, "cpu"), ShardReader(shards, split)).headline()["miou"]
        assert miou == pytest.approx(expected, abs=0.02)
    assert (record.checked_on, list(int8.miou)) == ("val", ["val", "test"])
    assert 95 < int8.pixels_equal < 100
    weights = onnx.load(out / "model.int8.onnx").graph.initializer
    assert sum(w.data_type == onnx.TensorProto.INT8 and len(w.dims) == 4 for w in weights) > 15


def test_stock_onnx_runtime_needs_no_rgbx_and_takes_any_size(exported, tmp_path):
    model, shards, out, _ = exported
    frame = ShardReader(shards, "test")[0]
    pair = {"rgb": frame.rgb[:83, :101], "x": frame.x[:83, :101]}
    np.savez(tmp_path / "pair", **pair)
    script = (
        "import sys; sys.modules['rgbx'] = sys.modules['torch'] = None; import numpy, onnxruntime;"
        "pair = dict(numpy.load('pair.npz'));"
        "sessions = map(onnxruntime.InferenceSession, sys.argv[1:]);"
        "numpy.save('masks', [session.run(None, pair)[0] for session in sessions])"
    )
    files = [out / "model.onnx", out / "model.int8.onnx"]
    subprocess.run([sys.executable, "-c", script, *files], cwd=tmp_path, check=True)
    expected = rgbx.load(model, "cpu", "torch").predict(**pair)
    for file, mask, least in zip(
        files, np.load(tmp_path / "masks.npy"), (0.999, 0.95), strict=True
    ):
        onnx.checker.check_model(file, full_check=True)
        assert {opset.domain for opset in onnx.load(file).opset_import} == {""}
        assert np.mean(mask == expected) > least
        assert np.mean(rgbx.load(file).predict(**pair) == expected) > least


def test_three_times_the_resolution_gives_the_same_scene_in_every_runtime(exported):
    model, shards, out, _ = exported
    frame = ShardReader(shards, "test")[0]
    large = {name: getattr(frame, name).repeat(3, 0).repeat(3, 1) for name in ("rgb", "x")}
    expected = rgbx.load(model, "cpu", "torch").predict(frame.rgb, frame.x)
    for mask in (
        rgbx.load(model, "cpu", "torch").predict(**large),
        rgbx.load(out).predict(**large),
        *onnxruntime.InferenceSession(out / "model.onnx").run(None, large),
    ):
        assert np.mean(mask[1::3, 1::3] == expected) > 0.999


def test_a_damaged_or_foreign_export_is_refused(exported, tmp_path):
    whole, file = (exported[2] / "model.onnx").read_bytes(), tmp_path / "model.onnx"
    later = whole.replace(b'"format_version": 2', b'"format_version": 3')
    weights = max((w.raw_data for w in onnx.load_from_string(whole).graph.initializer), key=len)
    for content, message in (
        (whole[:9000], "damaged"),
        (whole.replace(weights, with_a_block_zeroed(weights)), "damaged or has been changed"),
        (b"", "rgbx export"),
        (later, "Upgrade"),
    ):
        file.write_bytes(content)
        with pytest.raises(rgbx.RgbxError, match=message):
            rgbx.load(tmp_path)
    unsealed = onnx.load_from_string(whole)
    del unsealed.metadata_props[-1]
    onnx.save(unsealed, file)
    assert rgbx.load(tmp_path).config == rgbx.load(exported[2]).config


def test_the_command_keeps_no_wrong_file_and_touches_no_other(
    folders, scene_shards, tmp_path, monkeypatch, capsys
):
    def blinded(network, sensor, pairs):
        return quantise(network, sensor, ((rgb // 200 + 120, x) for rgb, x in pairs))

    quantise = exporting.quantise
    monkeypatch.setattr(exporting, "quantise", blinded)
    shutil.copytree(folders / "mfnet", tmp_path / "model")
    shutil.copytree(scene_shards["mfnet"], tmp_path / "shards")
    out = tmp_path / "out"
    out.mkdir()
    for name in ("notes.txt", "model.int8.onnx"):
        (out / name).write_text("mine")
    command = ["export", str(tmp_path / "model"), "--out", str(out)]
    assert main([*command, "--overwrite"]) == 1
    assert (out / "model.int8.onnx").read_text() == "mine"
    (out / "model.int8.onnx").unlink()
    assert main([*command, "--overwrite", "--shards", str(scene_shards["nyuv2"])]) == 1
    assert "other classes" in capsys.readouterr().err
    assert main([*command, "--overwrite"]) == 1
    assert "model.int8.onnx is not kept: it loses" in capsys.readouterr().out
    assert sorted(path.name for path in out.iterdir()) == ["export.json", "model.onnx", "notes.txt"]
    assert json.loads((out / "export.json").read_text())["outcomes"]["float32"]["refused"] is None

    earlier = {path: path.read_bytes() for path in out.iterdir()}
    earlier[out / "model.int8.onnx"] = earlier[out / "model.onnx"]
    shutil.copyfile(out / "model.onnx", out / "model.int8.onnx")
    assert main(command) == 1
    assert "Pass --overwrite" in capsys.readouterr().err
    assert main([*command, "--overwrite"]) == 1
    assert "stays as it was" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in out.iterdir()} == earlier
