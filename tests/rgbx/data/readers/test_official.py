import shutil

import numpy as np
import pytest

from rgbx import RgbxError
from tests.official import MAP_CLASS, SCENES, nyu_frame, sun_frame, write_nyuv2, write_sunrgbd
from tests.raw import assert_frame, prepared


@pytest.mark.parametrize("given", ["folder", "file", "zip"])
def test_nyuv2_from_its_mat_files(tmp_path, given):
    root = write_nyuv2(tmp_path / "nyu")
    shutil.make_archive(root, "zip", root)
    path = {"folder": root, "file": root / "nyu_depth_v2_labeled.mat", "zip": tmp_path / "nyu.zip"}
    manifest, frames = prepared(path[given], dataset="nyuv2")
    assert [list(split) for split in frames.values()] == [["0001", "0003"], ["0002"]]
    for name, frame in (frames["train"] | frames["test"]).items():
        rgb, metres, label = nyu_frame(int(name))
        indices = [[MAP_CLASS[value - 1] - 1 if value else 255 for value in row] for row in label]
        assert_frame(frame, rgb, metres, np.array(indices, np.uint8))
    assert manifest.inputs.x_mean == pytest.approx(
        [1000 * np.mean([nyu_frame(n)[1] for n in (1, 3)])]
    )


def test_nyuv2s_raw_depth_keeps_its_holes(tmp_path):
    manifest, frames = prepared(
        write_nyuv2(tmp_path / "nyu"), dataset="nyuv2", x_folder="rawDepths"
    )
    readings = manifest.inputs.sensor.readings(frames["test"]["0002"].x)
    np.testing.assert_array_equal(np.isnan(readings), nyu_frame(2)[1] > 4)


@pytest.mark.parametrize("zipped", [False, True])
def test_sunrgbd_with_its_toolbox(tmp_path, zipped):
    root = write_sunrgbd(tmp_path / "sun")
    for name in ("SUNRGBD", "SUNRGBDtoolbox") if zipped else ():
        shutil.make_archive(root / name, "zip", root, name)
        shutil.rmtree(root / name)
    manifest, frames = prepared(root, dataset="sunrgbd")
    assert [tuple(split) for split in frames.values()] == [SCENES[:2], SCENES[2:]]
    for scene, frame in (frames["train"] | frames["test"]).items():
        rgb, mm, label = sun_frame(scene)
        assert mm.max() > 8192  # so that the rotation wraps
        frame = frame._replace(x=manifest.inputs.sensor.readings(frame.x))
        assert_frame(frame, rgb, np.minimum(mm, 8000).astype(np.float32), label - np.uint8(1))


@pytest.mark.parametrize(
    "file",
    [
        "nyuv2/nyu_depth_v2_labeled.mat",
        "nyuv2/splits.mat",
        "nyuv2/classMapping40.mat",
        "sunrgbd/SUNRGBDtoolbox/Metadata/SUNRGBDMeta.mat",
        "sunrgbd/SUNRGBDtoolbox/Metadata/SUNRGBD2Dseg.mat",
        "sunrgbd/SUNRGBDtoolbox/traintestSUNRGBD/allsplit.mat",
        f"sunrgbd/SUNRGBD/{SCENES[0]}/image/7.png",
    ],
)
def test_a_truncated_or_missing_file_is_named(tmp_path, file):
    dataset, path = file.split("/")[0], tmp_path / file
    root = {"nyuv2": write_nyuv2, "sunrgbd": write_sunrgbd}[dataset](tmp_path / dataset)
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(RgbxError, match=path.name):
        prepared(root, dataset=dataset)
    path.unlink()
    with pytest.raises(RgbxError, match=rf"{path.name}|SUNRGBDtoolbox\.zip"):
        prepared(root, dataset=dataset)
