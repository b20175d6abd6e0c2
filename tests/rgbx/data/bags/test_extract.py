import json
import struct

import cv2
import numpy as np
import pytest

import rgbx
from pipeline.cli import main
from rgbx.frames.decoding import decode
from tests.bags import CONTAINERS, compressed, raw, write_bag
from tests.raw import pixels, scene

RGB, COUNTS, _ = pixels("a", np.uint16)
METRES = pixels("a", np.float32)[1]
SMALL = {
    "network": {"backbone": "test_resnet", "pretrained": False, "width": 8},
    "train": {"epochs": 40, "batch_size": 4, "learning_rate": 0.01},
}


@pytest.fixture
def extract(tmp_path, capsys):
    """The exit status, the output, and each folder's images in the order of their names."""

    def run(bag, *options):
        status = main(["extract", str(bag), "--out", str(tmp_path / "out"), *options])
        images = {
            folder.name: [decode(file.read_bytes()).pixels for file in sorted(folder.iterdir())]
            for folder in tmp_path.glob("out/*")
        }
        return status, "".join(capsys.readouterr()), images

    return run


def numbered(count, size=(18, 24)):
    for number in range(count):
        rgb, counts, _ = pixels(str(number), np.uint16, size)
        rgb[0, 0] = counts[0, 0] = number
        yield "/camera/color/image_raw", 100 * number, raw(rgb, "rgb8")
        yield "/boson/thermal", 100 * number + 7, raw(counts, "mono16")


def numbers(images):
    return {folder: [int(image.flat[0]) for image in own] for folder, own in images.items()}


def png(image):
    return cv2.imencode(".png", image)[1].tobytes()


@pytest.mark.parametrize("container", CONTAINERS)
def test_frames_pair_by_their_stamps_whenever_they_arrive(tmp_path, extract, container):
    messages = list(numbered(12))
    late = [one for one in messages[1::2] if one[1] != 507]
    bag = write_bag(tmp_path / "run", messages[2::2] + late, container)
    status, output, images = extract(bag)
    kept = [number for number in range(1, 12) if number != 5]
    assert (status, numbers(images)) == (0, {"rgb": kept, "thermal": kept})
    assert "+7.0 ms later" in output and "1 RGB and 1 second images" in output
    assert (tmp_path / "out/thermal/run_1700000001_100000000.png").exists()
    assert extract(bag)[0] == 0


@pytest.mark.parametrize(
    "message",
    [
        raw(RGB, "rgb8", padding=5),
        raw(RGB[..., ::-1], "bgr8"),
        raw(RGB[..., ::-1], "8UC3"),
        raw(np.dstack([RGB[..., ::-1], RGB[..., 0]]), "bgra8"),
        compressed(png(RGB[..., ::-1]), "rgb8; png compressed bgr8"),
        compressed(png(RGB), "rgb8; png compressed rgb8"),
    ],
)
def test_colour_is_kept(tmp_path, extract, message):
    messages = [("/rgb", 0, message), ("/depth", 0, raw(COUNTS, "16UC1"))]
    np.testing.assert_array_equal(extract(write_bag(tmp_path / "a.bag", messages))[2]["rgb"], [RGB])


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg", "uyvy"])
def test_bayer_patterns_and_yuv_give_their_colour(tmp_path, extract, pattern):
    colour = {"r": 200, "g": 100, "b": 30}
    if pattern == "uyvy":  # BT.601, worked out by hand
        message = raw(np.tile(np.array([[[82, 121], [177, 121]]], np.uint8), (18, 12, 1)), "yuv422")
    else:
        cell = np.array([colour[letter] for letter in pattern], np.uint8).reshape(2, 2)
        message = raw(np.tile(cell, (9, 12)), f"bayer_{pattern}8")
    bag = write_bag(tmp_path / "a.bag", [("/cam", 0, message), ("/ir", 0, raw(COUNTS, "mono16"))])
    np.testing.assert_allclose(extract(bag)[2]["rgb"][0][9, 9], [200, 100, 30], atol=2)


def test_depth_is_kept_in_every_form(tmp_path, extract):
    scale, shift = 100 * 101, 1 - 100 * 101 / 10
    inverse = (scale / METRES + shift).round().astype(np.uint16)
    inverse[0, 0] = 0
    header = struct.pack("<i2f", 0, scale, shift)
    forms = [
        (raw(COUNTS, "16UC1", padding=3, big_endian=True), COUNTS),
        (raw(METRES, "32FC1", big_endian=True), METRES),
        (compressed(header + png(COUNTS), "16UC1; compressedDepth png"), COUNTS),
        (
            compressed(header + png(inverse), "32FC1; compressedDepth"),
            pytest.approx(np.where(inverse, METRES, np.nan), abs=0.002, nan_ok=True),
        ),
    ]
    for number, (message, expected) in enumerate(forms):
        messages = [
            ("/rgb", number, raw(RGB, "rgb8")),
            ("/aligned_depth_to_color", number, message),
        ]
        depth = extract(write_bag(tmp_path / f"{number}.bag", messages))[2]["depth"][-1]
        assert np.all(depth == expected)


def test_topics_are_listed_unless_certain(tmp_path, extract):
    extra = [("/depth/image", 0, raw(COUNTS, "16UC1")), ("/aux", 0, raw(COUNTS, "16UC1"))]
    bag = write_bag(tmp_path / "a.bag", [*numbered(1), *extra])
    for options, cause in (
        ((), "/depth/image: 1 images, 18x24 16uc1"),
        (("--x", "/dpeth/image"), "Did you mean '/depth/image'"),
        (("--x", "aux"), "--x-kind"),
        (("--x", "/boson/thermal", "--max-offset", "0.001"), "typically 0.007 s away"),
    ):
        status, output, images = extract(bag, *options)
        assert (status, cause in output, images) == (1, True, {})
    assert extract(bag, "--x", "/depth/image")[2].keys() == {"rgb", "depth"}


def test_a_clock_that_is_ahead_is_asked_about(tmp_path, extract):
    messages = [(name, time + 1000 * ("thermal" in name), one) for name, time, one in numbered(20)]
    bag = write_bag(tmp_path / "a.bag", messages)
    status, output, images = extract(bag)
    assert (status, "+1.006 s ahead" in output, images) == (1, True, {})
    assert numbers(extract(bag, "--x-ahead", "1")[2])["thermal"] == list(range(20))


def test_every_thins_the_pairs_and_other_files_stay(tmp_path, extract):
    bag = write_bag(tmp_path / "a.bag", numbered(10))
    assert numbers(extract(bag, "--every", "0.3")[2])["thermal"] == [0, 3, 6, 9]
    edited = min(tmp_path.glob("out/rgb/*"))
    edited.write_bytes(png(RGB))
    status, output, _ = extract(bag)
    assert (status, "other content" in output, edited.read_bytes()) == (1, True, png(RGB))


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_cut_bag_gives_what_is_whole_and_says_so(tmp_path, extract, container):
    bag = write_bag(tmp_path / "run", numbered(30, (160, 200)), container)
    file = bag if bag.is_file() else next(bag.glob("run.*"))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    if container == "mcap":
        (bag / "metadata.yaml").unlink()
    status, output, images = extract(bag)
    found = numbers(images)
    assert (status, "cut short" in output) == (1, True)
    assert found["rgb"] == found["thermal"] == list(range(len(found["rgb"])))
    assert 12 <= len(found["rgb"]) <= 20


def test_bad_input_costs_no_other_pair(tmp_path, extract):
    messages = list(numbered(3))
    messages[3][2]["height"] = 99
    status, output, images = extract(write_bag(tmp_path / "a.bag", messages))
    assert (status, numbers(images)) == (1, {"rgb": [0, 2], "thermal": [0, 2]})
    assert "bytes for 99 rows" in output
    (tmp_path / "text.bag").write_text("no bag")
    assert "cannot be read as a bag" in extract(tmp_path / "text.bag")[1]


@pytest.mark.slow
def test_from_a_bag_with_a_tenth_labelled_to_a_mask(tmp_path, monkeypatch, capsys):
    """As in docs/own-data.md. A warm box is to be found, which RGB does not show."""
    monkeypatch.chdir(tmp_path)
    messages, boxes = [], []
    for number in range(120):
        rgb, counts, _ = scene(number, (72, 96))
        left, top = 5 + number * 7 % 55, 5 + number * 11 % 35
        counts[top : top + 30, left : left + 30] += 6000
        boxes.append([[left, top], [left + 30, top + 30]])
        messages.append(("/color", 100 * number, raw(rgb, "rgb8")))
        messages.append(("/thermal", 100 * number + 9, raw(counts, "mono16")))
    write_bag(tmp_path / "drive", messages, "mcap")
    assert main(["extract", "drive", "--out", "recordings"]) == 0
    images = sorted(tmp_path.glob("recordings/rgb/*"))
    for image, box in zip(images[::10], boxes[::10], strict=True):
        shapes = [{"label": "person", "points": box, "shape_type": "rectangle"}]
        page = {"shapes": shapes, "imagePath": image.name, "imageHeight": 72, "imageWidth": 96}
        image.with_suffix(".json").write_text(json.dumps(page))
    capsys.readouterr()
    assert main(["check", "recordings", "--json", "--sheet", "sheet.png"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["splits"], report["unlabelled"]) == ({"train": 12}, 108)
    rgbx.train("recordings", out="model", model="lrfnet", settings=SMALL)
    assert main(["predict", "model", "recordings", "--out", "masks", "--backend", "torch"]) == 0
    mask = decode((tmp_path / "masks" / images[15].name).read_bytes()).pixels
    (left, top), (right, bottom) = boxes[15]
    assert mask[top:bottom, left:right].sum() > 0.7 * max(mask.sum(), 900)
