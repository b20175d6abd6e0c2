import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgbx.frames.pairing.by_time import pair_by_time
from rgbx.frames.pairing.cameras import pair_cameras
from rgbx.frames.pairing.roles import Roles
from rgbx.frames.pairing.timestamps import timestamp_in

TIMES = st.lists(st.integers(0, 300), min_size=1, max_size=25, unique=True)


@given(rgb=TIMES, x=TIMES, tolerance=st.integers(1, 40))
def test_pairs_are_each_others_nearest(rgb, x, tolerance):
    def nearest(time, others):
        return min(others, key=lambda other: (abs(other - time), other))

    expected = {
        rgb.index(time): x.index(partner)
        for time in rgb
        if nearest(partner := nearest(time, x), rgb) == time and abs(partner - time) <= tolerance
    }
    assert pair_by_time(rgb, x, tolerance / 10**9).partners == expected


def test_the_partners_of_two_dropped_frames_do_not_pair():
    rgb, x = ([n * 33_333_333 for n in range(20) if n != lost] for lost in (5, 6))
    pairing = pair_by_time(rgb, x)
    assert (set(pairing.offsets), pairing.left_out) == ({0}, (1, 1))


@pytest.mark.parametrize(
    "name",
    [
        "1500000000.05",
        "cam/d-1500000000.050000-77",
        "run2_1500000000_050000000",
        "1500000000_50000000",
        "1500000000050",
        "1500000000050000000",
        "2017-07-14-02-40-00.050",
        "ir_20170714_024000_050",
    ],
)
def test_forms_of_a_time(name):
    assert timestamp_in(name).nanoseconds == 1_500_000_000_050_000_000


@pytest.mark.parametrize(
    ("rgb", "x"),
    [
        ("rgb_{}", "thermal_{}"),
        ("{}", "{}_IR"),
        ("site_v_{}-color", "site_v_{}.depth"),
        ("0000{}v", "0000{}i"),
        ("rgb_image_{}", "depth{}"),
        ("DJI_20230501123045_000{}_V", "DJI_20230501123046_000{}_T"),
        ("day/{}", "{}"),
        ("DJI_000{}_V_point0", "DJI_000{}_T_point0"),
        ("8a3f21c0-f_{}", "f_00{}"),
    ],
)
def test_a_role_may_stand_anywhere_in_a_name(rgb, x):
    names = [rgb.format(n) for n in (1, 2, 3)], [x.format(n) for n in (2, 3, 4)]
    assert pair_cameras(*names, Roles()).partners == {rgb.format(n): x.format(n) for n in (2, 3)}


@pytest.mark.parametrize(
    ("rgb", "x"),
    [
        (["0001", "0002"], ["0101", "0102"]),
        (["DJI_20230501123045_0004_V"], ["DJI_20230501123045_0003_T"]),
        (["day_1"], ["night_1"]),
        (["day/1"], ["night/1"]),
        (["day/1", "night/1"], ["1"]),
        (["run1_10.000"], ["run2_10.001"]),
    ],
)
def test_nothing_pairs_by_position_or_by_a_guess(rgb, x):
    assert not pair_cameras(rgb, x, Roles()).partners
