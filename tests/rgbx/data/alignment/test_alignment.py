import json

import cv2
import numpy as np
import pytest

from pipeline.cli import main
from rgbx import RgbxError
from rgbx.frames.preprocessing import align
from tests.raw import prepared, save, scene, write_scenes

CORNERS = np.array([[[20, 20], [140, 20], [20, 100], [140, 100]]], float)
RGB_MATRIX = np.array([[150, 0, 82], [0, 151, 58], [0, 0, 1.0]])
X_MATRIX = np.array([[70, 0, 41], [0, 70, 33], [0, 0, 1.0]])
RGB_LENS, X_LENS = np.array([-0.1, 0.02, 0.001, 0, 0]), np.array([-0.3, 0.1, 0, 0.002, 0])
TURN, BASELINE = np.array([0.02, -0.03, 0.05]), np.array([-0.1, 0.01, 0])


def aligned(root, capsys):
    status = main(["align", str(root), "--json", "--sheet", f"{root}.png"])
    return status, json.loads(capsys.readouterr().out)


def test_a_known_warp_is_noticed_and_found(tmp_path, capsys, caplog):
    root = write_scenes(tmp_path / "set", 6)
    prepared(root)
    assert "out of line" not in caplog.text
    warp = np.vstack([cv2.getRotationMatrix2D((70, 66), 4, 1.15), [0, 0, 1]])
    for number in range(6):
        moved = cv2.warpPerspective(
            scene(number)[1], warp, (160, 120), borderMode=cv2.BORDER_REFLECT
        )
        save(root / f"thermal/{number}.png", moved)
    prepared(root)
    assert "out of line" in caplog.text
    status, report = aligned(root, capsys)
    back = cv2.perspectiveTransform(CORNERS, report["homography"] @ warp)
    assert (status, report["sure"]) == (0, True)
    np.testing.assert_allclose(back, CORNERS, atol=0.5)
    caplog.clear()
    prepared(root, homography=report["homography"])
    assert "out of line" not in caplog.text


def test_unrelated_frames_leave_it_unsure(tmp_path, capsys):
    root = write_scenes(tmp_path / "set", 3, label=None)
    for number in range(3):
        save(root / f"thermal/{number}.png", scene(number + 50)[1])
    status, report = aligned(root, capsys)
    assert (status, report["sure"]) == (1, False)


def camera_info(matrix, lens, size, rotation, shift):
    def entry(name, values):
        return f"{name}:\n  rows: 3\n  data: {np.ravel(values).tolist()}\n"

    projection = np.array([[100, 0, 0, 100 * shift[0]], [0, 100, 0, 100 * shift[1]], [0, 0, 1, 0]])
    return (
        f"image_width: {size[1]}\nimage_height: {size[0]}\ndistortion_model: plumb_bob\n"
        + entry("camera_matrix", matrix)
        + entry("distortion_coefficients", lens)
        + entry("rectification_matrix", rotation)
        + entry("projection_matrix", projection)
    )


@pytest.mark.parametrize("form", ["ros", "opencv", "opencv, x first"])
def test_a_calibration_puts_a_point_where_both_cameras_see_it(tmp_path, form):
    root, rotation = write_scenes(tmp_path / "set", 2), cv2.Rodrigues(TURN)[0]
    for number in range(2):
        save(root / f"thermal/{number}.png", scene(number, (64, 80))[1])
    shift = rotation @ BASELINE
    if form == "ros":
        (root / "a.yaml").write_text(
            camera_info(RGB_MATRIX, RGB_LENS, (120, 160), np.eye(3), [0, 0])
        )
        (root / "b.yaml").write_text(camera_info(X_MATRIX, X_LENS, (64, 80), rotation.T, BASELINE))
        calibration = {"rgb": "a.yaml", "x": "b.yaml"}
    else:
        entries = RGB_MATRIX, RGB_LENS, X_MATRIX, X_LENS, rotation, shift
        if form.endswith("first"):
            entries = X_MATRIX, X_LENS, RGB_MATRIX, RGB_LENS, rotation.T, -BASELINE
        storage = cv2.FileStorage(str(root / "rig.yml"), cv2.FILE_STORAGE_WRITE)
        for key, value in zip(("M1", "D1", "M2", "D2", "R", "T"), entries, strict=True):
            storage.write(key, np.atleast_2d(value))
        storage.release()
        calibration = {"stereo": "rig.yml"}
    sensor = prepared(root, calibration=calibration | {"distance": 3})[0].inputs.sensor
    points = np.array([[x, y, 3] for x in (-1.2, 0, 1.1) for y in (-0.8, 0.7)], float)
    in_rgb = cv2.projectPoints(points, np.zeros(3), np.zeros(3), RGB_MATRIX, RGB_LENS)[0]
    in_x = cv2.projectPoints(points, TURN, shift, X_MATRIX, X_LENS)[0]
    for axis, ramp in enumerate(np.indices((64, 80), np.float32)[::-1]):
        on_rgb = align(sensor, ramp + 100, (120, 160), (120, 160))
        found = cv2.remap(on_rgb, in_rgb.astype(np.float32), None, cv2.INTER_LINEAR)
        np.testing.assert_allclose(found - 100, in_x[..., axis], atol=0.06)


def test_a_calibration_that_cannot_be_right_is_refused(tmp_path):
    root = write_scenes(tmp_path / "set", 1)
    for name, matrix, size, cause in (
        ("a", X_MATRIX, (64, 80), "is for frames of 64x80"),
        ("b", X_MATRIX, (120, 160), "another camera or resolution"),
        ("c", 0 * X_MATRIX, (120, 160), "not calibrated"),
    ):
        (root / name).write_text(camera_info(matrix, X_LENS, size, np.eye(3), [0, 0]))
        with pytest.raises(RgbxError, match=cause):
            prepared(root, calibration={"x": name})
    with pytest.raises(RgbxError, match="Copy the file into"):
        prepared(root, calibration={"x": "../elsewhere.yaml"})
