"""Files as users really have them give the same frames as clean ones."""

import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from rgbx.frames.decoding import decode, encode
from rgbx.frames.preprocessing import align
from rgbx.frames.sensor import Sensor
from tests.raw import SIZE, assert_frame, pixels, prepared, problems, save, with_palette, write_own

COLOURS = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0], [255, 255, 255]], np.uint8)


def thrice(image):
    return np.dstack([image] * 3)


def replace(root, path, array, **options):
    for old in (root / path).parent.glob("a.*"):
        old.unlink()
    save(root / path, array, **options)


def depth_sensor(**settings):
    return Sensor(
        kind="depth",
        dtype="float32",
        unit="m",
        zero_is_missing=True,
        **{"homography": None} | settings,
    )


@pytest.mark.parametrize(
    ("dtype", "suffix", "form"),
    [
        (np.uint8, ".png", thrice),
        (np.uint8, ".png", lambda x: np.dstack([x, x * 0 + 255])),
        (np.uint8, ".png", lambda x: Image.fromarray(x).convert("P")),
        (np.uint8, ".BMP", np.copy),
        (np.uint16, ".png", thrice),
        (np.uint16, ".tif", np.copy),
        (np.uint16, ".tif", thrice),
        (np.uint16, ".tif", lambda x: x.astype(">u2")),
        (np.uint16, ".tif", lambda x: x.astype(np.int32)),
        (np.uint16, ".pgm", np.copy),
        (np.uint16, ".npy", lambda x: x.astype(np.int64)[..., None]),
        (np.uint16, ".npy", lambda x: x[None]),
        (np.float32, ".tiff", np.copy),
        (np.float32, ".npy", lambda x: np.asfortranarray(x, np.float64)),
    ],
)
def test_the_second_image_keeps_its_precision(tmp_path, dtype, suffix, form):
    root = write_own(tmp_path / "set", x_dtype=dtype)
    replace(root, f"thermal/a{suffix}", form(pixels("a", dtype)[1]))
    assert_frame(prepared(root)[1]["train"]["a"], *pixels("a", dtype))


@pytest.mark.parametrize(
    ("suffix", "form"),
    [
        (".png", with_palette),
        (".png", thrice),
        (".png", lambda label: label.astype(np.uint16)),
        (".png", lambda label: COLOURS[label]),
        (".png", lambda label: np.dstack([COLOURS[label], label * 0 + 255])),
        (".npy", lambda label: label.astype(float)),
    ],
)
def test_labels_give_their_classes(tmp_path, suffix, form):
    root = write_own(tmp_path / "set")
    replace(root, f"labels/a{suffix}", form(pixels("a")[2]))
    _, frames = prepared(root, classes=list("wxyz"), colours=COLOURS.tolist())
    assert_frame(frames["train"]["a"], *pixels("a"))


def test_a_colour_coded_label_of_black_and_white_alone(tmp_path):
    root, label = write_own(tmp_path / "set"), pixels("a")[2] // 2 * 3
    replace(root, "labels/a.png", COLOURS[label])
    _, frames = prepared(root, classes=list("wxyz"), colours=COLOURS.tolist())
    np.testing.assert_array_equal(frames["train"]["a"].label, label)


@pytest.mark.parametrize(
    "form", [lambda rgb: rgb.astype(np.uint16) * 257, lambda rgb: np.dstack([rgb, rgb[..., 0]])]
)
def test_rgb_with_16_bits_or_opacity(tmp_path, form):
    root = write_own(tmp_path / "set")
    replace(root, "rgb/a.PNG", form(pixels("a")[0]))
    assert_frame(prepared(root)[1]["train"]["a"], *pixels("a"))


@given(dtype=st.sampled_from([np.uint8, np.uint16, np.float32]), name=st.text("abc"))
def test_encoding_is_lossless(dtype, name):
    for array in pixels(name, dtype):
        np.testing.assert_array_equal(decode(encode(array)[1]).pixels, array, strict=True)


@given(
    hole=st.sampled_from([0, np.nan, np.inf, -np.inf, -1, 3.4e38]),
    size=st.tuples(st.integers(5, 50), st.integers(5, 50)),
)
def test_no_reading_is_missing_and_never_smears(hole, size):
    depth = np.full(SIZE, 2.5, np.float32)
    depth[:, :12] = hole
    readings = align(depth_sensor(), depth, SIZE, size)[..., 0]
    assert np.isnan(readings[:, : size[1] // 2 - 1]).all()
    assert not np.isnan(readings[:, size[1] // 2 + 1 :]).any()
    np.testing.assert_allclose(readings[~np.isnan(readings)], 2500, rtol=1e-5)


def test_a_homography_maps_the_second_camera_onto_the_first():
    depth = pixels("a", np.float32, (30, 20))[1]
    readings = align(depth_sensor(homography=[[1, 0, 6], [0, 1, -2], [0, 0, 1]]), depth, SIZE, SIZE)
    assert np.isnan(readings[:, :6]).all()
    np.testing.assert_allclose(readings[:, 6:, 0], 1000 * depth[2:20, :18], rtol=1e-5)


def test_a_smaller_second_image_is_resized_unless_its_shape_differs(tmp_path):
    root = write_own(tmp_path / "set")
    replace(root, "thermal/a.png", np.full((9, 12), 77, np.uint8))
    manifest, frames = prepared(root)
    x = manifest.inputs.resample(*frames["train"]["a"][1:3], 1)[1]
    np.testing.assert_allclose(x, np.full((*SIZE, 1), 77))
    replace(root, "thermal/a.png", np.full((12, 12), 77, np.uint8))
    message = problems(root)["thermal/a.png"]
    assert all(part in message for part in ("12x12", "18x24", "data.homography"))
    for name in "bc":
        save(root / f"thermal/{name}.png", pixels(name, size=(12, 12))[1])
    assert (
        prepared(root, homography=[[2, 0, 0], [0, 1.5, 0], [0, 0, 1]])[0].splits["train"].frames
        == 3
    )


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("partners_turned", [False, True])
def test_an_exif_rotation_is_resolved_or_refused(tmp_path, orientation, partners_turned):
    root, exif = write_own(tmp_path / "set"), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = (
        pixels("a")[0].swapaxes(0, 1) if partners_turned and orientation > 4 else pixels("a")[0]
    )
    replace(root, "rgb/a.JPG", stored, exif=exif)
    if orientation <= 4:
        assert "EXIF orientation" in problems(root)["rgb/a.JPG"]
        return
    with Image.open(root / "rgb/a.JPG") as image:
        expected = ImageOps.exif_transpose(image) if partners_turned else image
        np.testing.assert_array_equal(prepared(root)[1]["train"]["a"].rgb, np.asarray(expected))


@pytest.mark.parametrize(
    "line",
    [
        "{}",
        "{}.png",
        "  {}.JPG \r\n",
        "rgb/{}.png",
        "./rgb/{}.png labels/{}.png",
        "C:\\set\\rgb\\{}.png",
        '"{}.png"',
        "{}\t1",
    ],
)
def test_lists_names_and_litter(tmp_path, line):
    names = ["a.v1", "a.v2", "b #2", "café", "x, y"]
    root = write_own(
        tmp_path / "set", [unicodedata.normalize("NFD", name) for name in [*names, "t"]]
    )
    for litter in ("rgb/.DS_Store", "rgb/._t.png", "labels/Thumbs.db", "__MACOSX/rgb/q.png"):
        (root / litter).parent.mkdir(parents=True, exist_ok=True)
        (root / litter).write_bytes(b"litter")
    text = "\ufeff" + "\r\n".join(line.replace("{}", name) for name in names) + "\r\n\r\n"
    (root / "train.txt").write_bytes(text.encode())
    (root / "test.txt").write_text("t")
    _, frames = prepared(root)
    assert [list(split) for split in frames.values()] == [names, ["t"]]
    assert_frame(frames["train"]["a.v2"], *pixels("a.v2"))


@pytest.mark.parametrize(
    ("folder", "dtype", "sentinel"), [("depth", np.uint16, 65535), ("thermal", np.float32, -9999)]
)
def test_a_drivers_mark_for_no_reading_stays_out_of_the_statistics(
    tmp_path, folder, dtype, sentinel
):
    root, x = write_own(tmp_path / "set", "a", folder, dtype), pixels("a", dtype)[1]
    x[:5] = sentinel
    replace(root, f"{folder}/a.tif", x)
    assert prepared(root)[0].inputs.x_mean == pytest.approx([x[5:].mean()])
