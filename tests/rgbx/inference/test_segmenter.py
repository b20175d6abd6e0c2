import json
import shutil

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image
from safetensors.torch import load_file, save_file

import rgbx
from rgbx.data.prepare import prepare
from rgbx.data.shards import ShardReader
from rgbx.evaluation.evaluate import evaluate
from rgbx.frames.interpretation import interpret
from rgbx.frames.sensor import Sensor
from rgbx.inference.backends.eager import load_eager
from rgbx.models.folder import load_model, save_model
from tests.raw import save, settings_for, with_a_block_zeroed
from tests.tiny import job, train


@pytest.fixture(scope="module")
def thermal(folders, scene_shards):
    frame = ShardReader(scene_shards["mfnet"], "test")[0]
    return rgbx.load(folders / "mfnet", "cpu"), frame.rgb, frame.x


@pytest.fixture(scope="module")
def depth(folders, scene_shards):
    frame = ShardReader(scene_shards["nyuv2"], "test")[0]
    return rgbx.load(folders / "nyuv2", "cpu"), frame.rgb, frame.x


def test_the_mask_is_the_networks_in_the_label_files_ids(depth, folders):
    segmenter, rgb, x = depth
    spec = segmenter.config.inputs
    pair = ((rgb - spec.rgb_mean) / spec.rgb_std, (x[..., None] - spec.x_mean) / spec.x_std)
    _, network = load_model(folders / "nyuv2")
    logits = network(*(torch.tensor(i).float().permute(2, 0, 1)[None] for i in pair))
    mask = segmenter.predict(rgb, x)
    assert (mask.dtype, segmenter.classes[1]) == (np.uint8, "wall")
    assert len(np.unique(mask)) > 2
    assert np.mean(mask == logits.argmax(1)[0].numpy() + 1) > 0.9995


@pytest.mark.parametrize("size", [(1, 1), (37, 91), (95, 17)])
def test_the_mask_has_the_inputs_size(thermal, depth, size):
    for segmenter, rgb, x in (thermal, depth):
        assert segmenter.predict(rgb[: size[0], : size[1]], x[: size[0], : size[1]]).shape == size


def test_a_crop_keeps_its_scale_once_its_field_of_view_is_given(thermal, folders):
    whole, rgb, x = thermal
    crop = rgb[:48, :64], x[:48, :64]
    assert whole.read(*crop, None).rgb.shape == rgb.shape
    narrow = rgbx.load(folders / "mfnet", "cpu", "torch", field_of_view=0.5)
    np.testing.assert_array_equal(narrow.read(*crop, None).rgb, crop[0])
    for wrong in (0, 60, float("nan"), "half"):
        with pytest.raises(rgbx.RgbxError, match="multiple of the training camera's"):
            rgbx.load(folders / "mfnet", field_of_view=wrong)


def test_a_model_of_format_1_keeps_its_one_factor(thermal, folders, tmp_path):
    segmenter, rgb, x = thermal
    description = shutil.copytree(folders / "mfnet", tmp_path / "model") / "model.json"
    config = json.loads(description.read_text()) | {"format_version": 1}
    del config["inputs"]["usual_size"]
    description.write_text(json.dumps(config))
    earlier = rgbx.load(description.parent, "cpu", "torch")
    assert np.mean(earlier.predict(rgb, x) == segmenter.predict(rgb, x)) > 0.999
    assert earlier.read(rgb[:40], x[:40], None).rgb.shape == (40, 128, 3)


def test_evaluation_counts_each_labelled_pixel_once(folders, scene_shards):
    reader = ShardReader(scene_shards["nyuv2"], "test")
    assert (
        evaluate(load_eager(folders / "nyuv2"), reader).matrices["all"].sum(1).tolist()
        == reader.manifest.splits["test"].class_pixels
    )


def test_other_forms_of_depth_give_the_same_mask(depth, tmp_path):
    segmenter, rgb, mm = depth
    mm = mm.copy()
    mm[:9] = 0
    save(tmp_path / "rgb.png", rgb)
    save(tmp_path / "depth.png", np.dstack([mm] * 3))
    metres = np.where(mm > 0, mm / 1000, np.nan)
    expected = segmenter.predict(rgb, mm)
    for arguments in (
        (tmp_path / "rgb.png", str(tmp_path / "depth.png")),
        (rgb[:, ::-1][:, ::-1], mm.astype(np.int64)[..., None]),
        (rgb, mm.astype(np.float32)),
        (rgb, metres),
        (rgb, np.nan_to_num(metres, nan=np.inf)),
        (rgb, mm / 10, "cm"),
    ):
        assert np.mean(segmenter.predict(*arguments) == expected) > 0.9995
    assert segmenter.predict(rgb, 0 * mm).shape == mm.shape


def test_no_return_is_no_reading_in_any_type_and_unit(depth):
    segmenter, rgb, mm = depth
    mm = mm.copy()
    mm[:30] = 65535
    expected = segmenter.read(rgb, mm, None).readings
    assert np.isnan(expected[:30]).all()
    for x in (mm.astype(np.int32), mm.astype(float), mm / 1000, mm * np.float32(0.001)):
        np.testing.assert_allclose(segmenter.read(rgb, x, None).readings, expected, rtol=1e-6)


def test_other_forms_of_thermal_give_the_same_mask(thermal, tmp_path):
    segmenter, rgb, x = thermal
    save(tmp_path / "both.png", np.dstack([rgb, x]))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    save(tmp_path / "turned.png", np.rot90(rgb), exif=exif)
    for arguments in (
        [tmp_path / "both.png"],
        (tmp_path / "turned.png", x),
        (rgb, x * np.uint16(257)),
        (rgb, x * 257.0),
        (rgb, x.astype(float)),
    ):
        np.testing.assert_array_equal(segmenter.predict(*arguments), segmenter.predict(rgb, x))


def test_what_is_uncertain_is_refused(thermal, depth):
    (on_thermal, rgb, x), (on_depth, _, mm) = thermal, depth
    for segmenter, arguments, message in (
        (on_depth, (rgb, (mm >> 8).astype(np.uint8)), "is 8-bit"),
        (on_depth, (rgb, mm // 10), "unit is not certain"),
        (on_depth, (rgb, mm / mm.max()), "unit is not certain"),
        (on_depth, (rgb, mm // 1000), "unit is not certain"),
        (on_depth, (rgb, (mm >> 8).astype(np.uint8), "mm"), "is 8-bit"),
        (on_depth, (rgb, mm >> 8, "mm"), "cannot be in mm"),
        (on_depth, (rgb, mm / 1000, "mm"), "cannot be in mm"),
        (on_depth, (rgb, mm, "m"), "cannot be in m"),
        (on_depth, (rgb, mm, "feet"), "give mm, cm, m"),
        (on_thermal, (rgb, mm), "trained on 8-bit thermal"),
        (on_thermal, (rgb, x / 255), "trained on 8-bit thermal"),
        (on_thermal, (rgb / 255, x), "Give RGB as uint8"),
        (on_thermal, (rgb.transpose(2, 0, 1), x), "shape"),
        (on_thermal, (x, rgb), "is in colour"),
        (on_thermal, (rgb, x[:50]), "another aspect ratio"),
        (on_thermal, (rgb,), "no fourth channel"),
        (on_thermal, (np.dstack([rgb, 0 * x + 255]),), "plain opacity"),
        (on_thermal, ("absent.png", x), r"absent\.png cannot be read"),
    ):
        with pytest.raises(rgbx.RgbxError, match=message):
            segmenter.predict(*arguments)


def test_radiometric_thermal_in_another_unit_is_refused(thermal):
    sensor = Sensor(
        kind="thermal", dtype="uint16", unit=None, zero_is_missing=True, homography=None
    )
    update = {"sensor": sensor, "x_frame_means": [7800, 8100], "x_std": [300]}
    inputs, counts = (
        thermal[0].config.inputs.model_copy(update=update),
        np.full((4, 4), 8800, np.uint16),
    )
    assert interpret(counts, inputs, None)[0] is counts
    for other in (counts / 400, counts * 3, (counts >> 8).astype(np.uint8)):
        with pytest.raises(rgbx.RgbxError):
            interpret(other, inputs, None)


def test_a_sunrgbd_model_takes_its_files_and_plain_millimetres(depth):
    segmenter, _, mm = depth
    sensor = segmenter.config.inputs.sensor.model_copy(update={"unit": "sunrgbd"})
    inputs = segmenter.config.inputs.model_copy(update={"sensor": sensor})
    for given in (mm << 3, (mm << 3).astype(np.float32), mm):
        pixels, reader = interpret(given, inputs, None)
        np.testing.assert_array_equal(reader.readings(pixels), mm)


@pytest.mark.slow
def test_a_misaligned_radiometric_rig_trains_and_predicts(scene_shards, tmp_path):
    frames = list(ShardReader(scene_shards["mfnet"], "train"))
    for frame in frames:
        counts = np.pad(7000 + 8 * frame.x.astype(np.uint16), ((40, 0), (10, 0)), "edge")
        for folder, array in (("rgb", frame.rgb), ("thermal", counts), ("labels", frame.label)):
            save(tmp_path / "raw" / folder / f"{frame.name}.png", array)
    settings = settings_for(tmp_path / "raw", homography=[[1, 0, -10], [0, 1, -40], [0, 0, 1]])
    prepare(tmp_path / "raw", tmp_path / "shards", settings)
    config, network, _ = train(job("glpnet", epochs=15, learning_rate=1e-2), tmp_path / "shards")
    save_model(tmp_path / "model", config, network)
    segmenter = rgbx.load(tmp_path / "model")
    masks = np.array(
        [segmenter.predict(f.rgb, tmp_path / f"raw/thermal/{f.name}.png") for f in frames]
    )
    labels = np.array([frame.label for frame in frames])
    assert np.mean((masks == labels)[labels >= 3]) > 0.8  # the classes that RGB does not show
    with pytest.raises(rgbx.RgbxError, match="the homography is for 136x138 and 96x128"):
        segmenter.predict(frames[0].rgb, counts[::2, ::2])


def test_a_damaged_or_newer_model_folder_is_named(folders, tmp_path):
    folder = shutil.copytree(folders / "mfnet", tmp_path / "model")
    config = json.loads((folder / "model.json").read_text())
    for file, content, message in (
        ("model.safetensors", "cut", r"model\.safetensors is missing or damaged"),
        ("model.json", json.dumps(config | {"format_version": 3}), "Upgrade rgbx"),
        ("model.json", json.dumps(config | {"scale": "big"}), "damaged: scale"),
        ("model.json", "{", "damaged"),
    ):
        (folder / file).write_text(content)
        with pytest.raises(rgbx.RgbxError, match=message):
            rgbx.load(folder)
    with pytest.raises(rgbx.RgbxError, match="Give a model folder"):
        rgbx.load(tmp_path)


def test_weights_are_checked_unless_their_release_wrote_no_checksum(folders, tmp_path):
    folder = shutil.copytree(folders / "mfnet", tmp_path / "model")
    weights = folder / "model.safetensors"
    tensors = load_file(folders / "mfnet" / weights.name)
    weights.write_bytes(with_a_block_zeroed(weights.read_bytes()))
    with pytest.raises(rgbx.RgbxError, match="does not match its checksum"):
        rgbx.load(folder)
    save_file(tensors, weights)
    torch.testing.assert_close(dict(load_model(folder)[1].state_dict()), tensors)


def test_a_far_scene_in_centimetres_is_not_taken_for_a_near_one(depth):
    inputs = depth[0].config.inputs.model_copy(update={"x_frame_means": [1000, 6000]})
    with pytest.raises(rgbx.RgbxError, match="unit is not certain"):
        interpret(np.full((4, 4), 400, np.uint16), inputs, None)
    assert interpret(np.full((4, 4), 400, np.uint16), inputs, "mm")[1].unit == "mm"
    assert interpret(np.full((4, 4), 900, np.uint16), inputs, None)[1].unit == "mm"
