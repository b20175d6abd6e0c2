import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from rgbx.models.vitfuse.geometry import FOCAL_LENGTH, surface_maps

HEIGHT, WIDTH = 192, 256
CAMERA_HEIGHT, WALL = 1.2, 3.5


def room(pitch, roll):
    """A floor and a wall by ray casting: log depth, and each pixel's height and normal."""
    rows, columns = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    focal = FOCAL_LENGTH * WIDTH
    rays = np.dstack([(columns - WIDTH / 2) / focal, (rows - HEIGHT / 2) / focal, rows * 0 + 1])
    down, ahead = Rotation.from_euler("xz", [pitch, roll], degrees=True).apply(np.eye(3)[1:])
    to_floor = CAMERA_HEIGHT / (rays @ down).clip(1e-9)
    depth = np.minimum(to_floor, WALL / (rays @ ahead))
    normals = np.where((depth == to_floor)[..., None], -down, -ahead)
    x = torch.tensor(np.log(1000 * depth) - 8, dtype=torch.float32)[None, None]
    return x, (CAMERA_HEIGHT - depth * (rays @ down))[::2, ::2], normals[::2, ::2]


@given(pitch=st.floats(5, 30), roll=st.floats(-10, 10))
def test_normals_and_heights_are_those_of_a_room_however_the_camera_is_held(pitch, roll):
    x, heights, normals = room(pitch, roll)
    maps = surface_maps(x)[0].permute(1, 2, 0).numpy()
    assert np.percentile(np.abs(maps[..., 1:4] / 2 - normals).max(-1), 80) < 0.02
    assert np.abs(maps[..., 5] / 1.4 + 1 - heights).mean() < 0.06
    assert np.median(maps[heights < 1e-6, 6] / 2) > 0.99


def test_holes_stay_empty_and_leave_the_rest_as_it_is():
    x, *_ = room(15, 0)
    holed = x.clone()
    holed[..., 40:80, 100:160] = 0
    whole, found = surface_maps(x), surface_maps(holed)
    assert not found[..., 20:40, 50:80].any()
    torch.testing.assert_close(found[..., 45:, :], whole[..., 45:, :], atol=0.1, rtol=0)


@pytest.mark.parametrize("size", [(8, 8), (24, 16)])
def test_a_dead_sensor_gives_zeros(size):
    assert not surface_maps(torch.zeros(2, 1, *size)).any()
