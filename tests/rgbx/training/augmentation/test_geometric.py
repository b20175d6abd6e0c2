from types import SimpleNamespace

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from rgbx.data.batches import Batch
from rgbx.frames.labels import IGNORE
from rgbx.frames.tensors import Normalise
from rgbx.training.augmentation.geometric import augment, placements
from rgbx.training.settings import TrainSettings

SIZE = (24, 32)
NO_SPOT = np.full((1, 2), np.nan)
UNCHANGED = Normalise(
    SimpleNamespace(
        rgb_mean=[0.0] * 3, rgb_std=[1.0] * 3, x_mean=[0.0], x_std=[1.0], x_scaling="split"
    )
)
draws = st.lists(st.floats(0, 0.999), min_size=4, max_size=4)


def augmented(rgb, x, label, draw, **settings):
    batch = Batch(["a"], [SIZE], rgb[None], x[None, ..., None], label[None])
    placement = placements(np.array([draw]), NO_SPOT, [SIZE], SIZE, TrainSettings(**settings))
    rgb, x, label = augment(batch, torch.from_numpy(placement), SIZE, UNCHANGED)
    return rgb[0], x[0, 0], label[0]


@given(draw=draws)
def test_without_zoom_a_frame_is_only_mirrored(draw):
    rgb, x = torch.randint(256, (*SIZE, 3), dtype=torch.uint8), torch.rand(SIZE)
    label = torch.randint(9, SIZE, dtype=torch.uint8)
    expected = [rgb.permute(2, 0, 1).float(), x, label.long()]
    if draw[3] < 0.5:
        expected = [image.flip(-1) for image in expected]
    torch.testing.assert_close(list(augmented(rgb, x, label, draw)), expected, atol=2e-3, rtol=0)


@given(draw=draws)
def test_the_three_images_move_together(draw):
    columns = torch.arange(SIZE[1], dtype=torch.uint8).expand(SIZE)
    rgb, x, label = augmented(
        columns[..., None].expand(-1, -1, 3), columns.float(), columns, draw, zoom=[0.5, 2]
    )
    inner = (label > 0) & (label < SIZE[1] - 1)
    inner &= (inner.roll(1, 0) & inner.roll(-1, 0)).index_fill(0, torch.tensor([0, -1]), False)
    assert (rgb[0] - x)[inner].abs().max() < 1e-3
    assert (x - label)[inner].abs().max() <= 0.501


@given(draw=draws)
def test_a_shrunk_frame_is_whole_and_padded_with_ignore(draw):
    ones = torch.ones(SIZE, dtype=torch.uint8)
    _, x, label = augmented(
        ones[..., None].expand(-1, -1, 3), ones.float(), ones, draw, zoom=[0.5, 0.5]
    )
    assert (label == 1).sum() == 12 * 16
    assert (label[label != 1] == IGNORE).all()
    assert not x[label == IGNORE].any()


@given(draw=draws)
def test_holes_do_not_smear(draw):
    x = torch.full(SIZE, 7.0).masked_fill(torch.rand(SIZE) < 0.3, torch.nan)
    blank = torch.zeros(SIZE, dtype=torch.uint8)
    _, x, _ = augmented(blank[..., None].expand(-1, -1, 3), x, blank, draw, zoom=[1.1, 2])
    assert set(x.round(decimals=3).unique().tolist()) == {0, 7}


@given(draw=draws, spot=st.tuples(st.floats(0, 1), st.floats(0, 1)))
def test_an_aimed_crop_holds_its_spot_and_no_needless_padding(draw, spot):
    settings, frame = TrainSettings(zoom=[1, 4], log_zoom=True), np.array([96, 64])
    [placed] = placements(np.array([draw]), np.array([spot]), [(64, 96)], (40, 40), settings)
    low, high = np.sort([placed[2:], placed[2:] + 40 * placed[:2]], axis=0)
    assert abs(placed[1] - 4 ** -draw[0]) < 1e-6
    assert (low - 0.5 <= spot * frame).all() and (spot * frame <= high + 0.5).all()
    assert (low > -0.51).all() and (high < frame + 0.51).all()


def test_a_crop_goes_before_a_patch():
    assert TrainSettings().crop_size([480, 640]) == [480, 640]
    assert TrainSettings(patch=0.5).crop_size([480, 640]) == [240, 240]
    assert TrainSettings(patch=0.5, crop=[64, 96]).crop_size([480, 640]) == [64, 96]
