import io
import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
from PIL import ExifTags, Image

from rgbx import RgbxError
from rgbx.frames.opening import Encoded, open_x
from tests.raw import prepared, problems, save, scene, write_scenes

R1, B, F, OFFSET, R2 = 16951.8, 1435.1, 1, -7142, 0.0143
CELSIUS = 10 + (scene(0)[1][::2, ::2] - 7000) / 50


def encoded(pixels, form, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, form, **options)
    return file.getvalue()


def flir_jpeg(celsius, storage="swapped PNG", photograph=None):
    """A body of emissivity 0.9 among things at 20 degrees, with no air before it."""

    def black_body(degrees):
        return R1 / (R2 * (np.exp(B / (degrees + 273.15)) - F)) - OFFSET

    counts = (0.9 * black_body(celsius) + 0.1 * black_body(20)).round().astype(np.uint16)
    image = encoded(counts.byteswap() if storage == "swapped PNG" else counts, "PNG")
    camera = bytearray(b"\2" + bytes(0x400))
    struct.pack_into("<6f", camera, 0x20, 0.9, 0, 293.15, 293.15, 293.15, 1)
    struct.pack_into("<3f", camera, 0x58, R1, B, F)
    struct.pack_into("<if", camera, 0x308, OFFSET, R2)
    header = struct.pack("<3H26x", 2, *counts.shape[::-1])
    records = {0x20: camera, 1: header + (counts.tobytes() if storage == "raw" else image)}
    if photograph is not None:
        records[0x0E] = struct.pack("<3H26x", 3, 160, 120) + encoded(photograph, "JPEG")
    content, start = (
        struct.pack(">4s16x3I32x", b"FFF", 100, 64, len(records)),
        64 + 32 * len(records),
    )
    for kind, record in records.items():
        content += struct.pack(">2H4I12x", kind, 2, 100, 1, start, len(record))
        start += len(record)
    content += b"".join(records.values())
    parts = [content[at : at + 4000] for at in range(0, len(content), 4000)]
    segments = (
        b"\xff\xe1" + struct.pack(">H6s2B", len(part) + 10, b"FLIR\0\1", n, len(parts) - 1) + part
        for n, part in enumerate(parts)
    )
    visible = encoded(scene(1)[0], "JPEG")
    return visible[:2] + b"".join(segments) + visible[2:]


@pytest.mark.parametrize("storage", ["swapped PNG", "PNG", "raw"])
def test_temperatures_come_back(storage):
    image = open_x(Encoded("a", flir_jpeg(CELSIUS, storage)), radiometric=True)
    np.testing.assert_allclose(image.picture.pixels, CELSIUS, atol=0.01)


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")
def test_exiftool_reads_the_same_from_such_a_file(tmp_path):
    (tmp_path / "a.jpg").write_bytes(flir_jpeg(CELSIUS))
    [tags] = json.loads(subprocess.check_output(["exiftool", "-j", "-n", tmp_path / "a.jpg"]))
    keys = ("PlanckR1", "PlanckB", "PlanckO", "PlanckR2", "Emissivity", "RawThermalImageWidth")
    assert [tags[key] for key in keys] == pytest.approx([R1, B, OFFSET, R2, 0.9, 80])


def test_a_folder_of_them_holds_both_images(tmp_path):
    root = write_scenes(tmp_path / "set", 2, rgb=None, x=None, label="labels/FLIR{}.png")
    for number in range(2):
        content = flir_jpeg(CELSIUS + number, photograph=scene(number)[0])
        (root / f"FLIR{number}.jpg").write_bytes(content)
    manifest, frames = prepared(root)
    frame = frames["train"]["FLIR1"]
    assert manifest.inputs.sensor.temperature_unit == "celsius"
    np.testing.assert_allclose(frame.x, CELSIUS + 1, atol=0.01)
    assert np.abs(frame.rgb.astype(int) - scene(1)[0]).mean() < 6


def test_a_damaged_one_is_refused():
    content = flir_jpeg(CELSIUS).replace(
        struct.pack(">2H", 0x20, 2), struct.pack(">2H", 0x21, 2), 1
    )
    with pytest.raises(RgbxError, match="damaged"):
        open_x(Encoded("a", content), radiometric=True)


def test_another_makers_is_refused_by_name(tmp_path):
    root, exif = write_scenes(tmp_path / "set", 1, x=None), Image.Exif()
    exif[ExifTags.Base.Make] = "DJI"
    save(root / "thermal/0.jpg", scene(0)[0][..., 0], exif=exif, extra=b"\xff\xe3\0\6data")
    assert "from DJI" in problems(root)["thermal/0.jpg"]
    assert prepared(root, jpeg_as_picture=True)[0].inputs.sensor.dtype == "uint8"
