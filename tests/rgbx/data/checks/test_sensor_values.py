import numpy as np
import pytest

from rgbx import RgbxError
from rgbx.frames.interpretation import interpret
from rgbx.inference.segmenter import read_pair
from tests.raw import prepared, problems, save, scene, write_scenes

COUNTS = [scene(number)[1] for number in range(9)]


def rig(root, change, folder="thermal", suffix=".png"):
    """Three recordings of three frames. `change` takes the counts and the recording."""
    for number, counts in enumerate(COUNTS):
        name = f"{('hall', 'lab', 'yard')[number // 3]}_{number}"
        rgb, _, label = scene(number)
        save(root / f"rgb/{name}.png", rgb)
        save(root / f"labels/{name}.png", label)
        save(root / folder / f"{name}{suffix}", change(counts, name[:-2]))
    return root


def readings(root, **given):
    manifest, frames = prepared(root, **given)
    found = [manifest.inputs.sensor.readings(frame.x) for frame in frames["train"].values()]
    return manifest.inputs, np.array(found)


def predicted(inputs, x, unit=None):
    _, pixels, inputs = read_pair(inputs, scene(0)[0], x, unit)
    return inputs.sensor.readings(pixels)


def test_any_depth_scale(tmp_path):
    inputs, found = readings(rig(tmp_path / "set", lambda x, _: x, "depth"), x_unit=0.0002)
    np.testing.assert_allclose(found, np.divide(COUNTS, 5), rtol=1e-6)
    for x, unit in ((COUNTS[0], None), (COUNTS[0] / 5000, None), (COUNTS[0] * 2, "1e-4")):
        np.testing.assert_allclose(predicted(inputs, x, unit), found[0], rtol=1e-6)
    with pytest.raises(RgbxError, match=r"0\.0002 for 5,000"):
        predicted(inputs, COUNTS[0], 5000)


def test_a_recording_in_another_scale_is_named_and_can_be_stated(tmp_path):
    root = rig(tmp_path / "set", lambda x, place: x * 4 if place == "lab" else x, "depth")
    assert "{lab: 0.00025}" in problems(root)["depth/lab_3.png"]
    np.testing.assert_array_equal(readings(root, x_unit={"lab": 0.00025})[1], COUNTS)
    assert readings(root, x_unit={"lab": None})[1].max() > 30_000
    with pytest.raises(RgbxError, match="Did you mean 'lab'"):
        prepared(root, x_unit={"lba": "mm"})


def test_temperatures_in_three_units(tmp_path):
    def stored(counts, place):
        degrees = (counts // 50).astype(np.int16) - 150
        return {"hall": degrees, "lab": degrees + 273.15, "yard": degrees * 1.8 + 32}[place]

    root, celsius = rig(tmp_path / "set", stored, suffix=".npy"), np.array(COUNTS) // 50 - 150.0
    assert "{lab: kelvin, others: celsius}" in problems(root)["thermal/lab_3.npy"]
    assert "would average -2" in problems(root, x_unit="kelvin")["thermal/hall_0.npy"]
    inputs, found = readings(root, x_unit={"lab": "K", "yard": "fahrenheit", "others": "celsius"})
    np.testing.assert_allclose(found, celsius, atol=1e-4)
    centikelvins = (100 * celsius[0] + 27315).astype(np.uint16)
    np.testing.assert_allclose(
        predicted(inputs, centikelvins, "centikelvin"), celsius[0], atol=1e-4
    )
    for unit, cure in ((None, "Pass its x_unit"), ("mm", "trained on thermal in celsius")):
        with pytest.raises(RgbxError, match=cure):
            predicted(inputs, centikelvins, unit)


def test_swapped_bytes(tmp_path):
    root = rig(tmp_path / "set", lambda x, _: x.byteswap())
    assert "data.swap_bytes to true" in problems(root)["thermal/hall_0.png"]
    inputs, found = readings(root, swap_bytes=True)
    np.testing.assert_array_equal(found, COUNTS)
    np.testing.assert_array_equal(predicted(inputs, COUNTS[0].byteswap()), COUNTS[0])
    with pytest.raises(RgbxError, match="other order"):
        predicted(inputs, COUNTS[0])


def test_rotated_bits_are_asked_about(tmp_path):
    root = rig(tmp_path / "set", lambda x, _: x // 4 << 3, "depth")
    with pytest.raises(RgbxError, match=r"data\.x_unit to sunrgbd"):
        prepared(root)
    np.testing.assert_array_equal(readings(root, x_unit="sunrgbd")[1], np.array(COUNTS) // 4)


def test_a_pgm_file_is_not_stretched_and_nearly_grey_is_grey(tmp_path):
    root, values = write_scenes(tmp_path / "a", 1, x=None), COUNTS[0] // 4
    (root / "thermal").mkdir()
    header = b"P5\n# 12 bits\n160 120\n4095\n"
    (root / "thermal/0.pgm").write_bytes(header + values.astype(">u2").tobytes())
    np.testing.assert_array_equal(readings(root)[1], [values])
    grey = (values // 16).astype(np.uint8)
    save(write_scenes(tmp_path / "b", 1) / "thermal/0.png", np.dstack([grey + 1, grey, grey]))
    np.testing.assert_array_equal(readings(tmp_path / "b")[1], [grey])


def test_frozen_and_constant_frames_are_named(tmp_path, caplog):
    root = write_scenes(tmp_path / "set", 6)
    save(root / "thermal/3.png", COUNTS[2])
    save(root / "thermal/5.png", np.full_like(COUNTS[0], 8000))
    prepared(root)
    assert "frozen in: 2, 3." in caplog.text and "constant in: 5." in caplog.text


def test_whole_degrees_are_no_picture(tmp_path):
    inputs, _ = readings(rig(tmp_path / "set", lambda x, _: ((x - 7000) // 8).astype(np.uint8)))
    picture = ((COUNTS[0] - 7000) // 8).astype(np.float32)
    assert interpret(picture, inputs, None)[0] is picture
    with pytest.raises(RgbxError, match="trained on 8-bit"):
        predicted(inputs, (picture / 255 * 30 + 10).astype(np.int16))
