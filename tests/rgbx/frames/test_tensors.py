import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rgbx.bench.workload import Workload
from rgbx.frames.tensors import Normalise

INPUTS = Workload.untrained("glpnet", backbone="test_resnet").config.inputs


def scaled(x, scaling):
    normalise = Normalise(INPUTS.model_copy(update={"x_scaling": scaling}))
    readings = torch.tensor(x, dtype=torch.float32)[..., None]
    return normalise(torch.zeros(*x.shape, 3), readings)[1][:, 0].numpy()


@given(gain=st.floats(0.5, 300), offset=st.floats(-300, 30_000), seed=st.integers(0, 99))
def test_each_frame_is_standardised_whatever_the_gain_and_offset(gain, offset, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(2, 30, 40)) * [[[5]], [[20]]]
    x[random.random(x.shape) < 0.1] = np.nan
    expected = (x - np.nanmean(x, (1, 2), keepdims=True)) / np.nanstd(x, (1, 2), keepdims=True)
    found = scaled(gain * x + offset, "frame")
    np.testing.assert_allclose(found, np.nan_to_num(expected), atol=1e-3)


@pytest.mark.parametrize("reading", [0, 255, 29315.37, -40.1, np.nan])
def test_a_constant_frame_counts_as_missing(reading):
    x = np.full((1, 480, 640), reading, np.float32)
    x[0, ::7] = np.nextafter(x[0, ::7], np.float32(0))  # as resizing leaves it
    assert not scaled(x, "frame").any()


def test_depth_becomes_its_logarithm_and_only_no_reading_becomes_zero():
    millimetres = np.arange(1, 65535.0).reshape(1, 1, -1)
    found = scaled(millimetres, "log")
    np.testing.assert_allclose(found, np.log(millimetres) - 8, atol=1e-5)
    assert found.all() and not scaled(np.array([[[0, -1, np.nan]]]), "log").any()


def test_the_usual_scaling_is_not_written_so_that_stored_files_stay_as_they_are():
    assert "x_scaling" not in INPUTS.model_dump()
    assert INPUTS.model_copy(update={"x_scaling": "log"}).model_dump()["x_scaling"] == "log"
