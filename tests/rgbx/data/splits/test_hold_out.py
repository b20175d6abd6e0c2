from hypothesis import given
from hypothesis import strategies as st

from rgbx.data.readers.raw import RawData, RawFrame
from rgbx.data.settings import DataSettings
from rgbx.data.splits.hold_out import hold_out, splits_to_hold_out


def held_out(names, earlier=None, **settings):
    frames, settings = (
        [RawFrame(name, None, None, None) for name in names],
        DataSettings(path="", **settings),
    )
    kept = {name: split for split, members in (earlier or {}).items() for name in members}
    held = hold_out(frames, splits_to_hold_out(RawData("", {}), settings), settings, kept)
    rest = {"train": set(names).difference(*held.values())}
    return {split: [n for n in names if n in members] for split, members in (rest | held).items()}


@given(
    sizes=st.lists(st.integers(1, 30), min_size=2, max_size=9),
    seed=st.integers(0, 9),
    joint=st.sampled_from(["/", "_frame"]),
)
def test_a_recording_stays_on_one_side(sizes, seed, joint):
    names = [f"{r}_bag{r}a{joint}{n:04d}" for r, size in enumerate(sizes) for n in range(size)]
    splits = held_out(names, seed=seed)
    train, val = ({name[0] for name in splits[split]} for split in ("train", "val"))
    assert train and val and not train & val
    assert sorted(splits["train"] + splits["val"]) == sorted(names)


def test_one_recording_is_cut_in_time():
    names = [f"{n:04d}" for n in range(20)]
    assert held_out(names, test_fraction=0.2) == {
        "train": names[:14],
        "test": names[16:],
        "val": names[14:16],
    }


def test_a_public_data_set_is_held_out_by_seed():
    names = [f"{n:04d}" for n in range(795)]
    first, again, other = (held_out(names, dataset="nyuv2", seed=seed)["val"] for seed in (0, 0, 1))
    assert len(first) == 80
    assert first == again != other
    assert held_out(names, dataset="nyuv2", val_fraction=0) == {"train": names}


@given(
    rounds=st.lists(st.lists(st.integers(0, 20), min_size=6, max_size=6), min_size=1, max_size=4),
    split_by=st.sampled_from([None, "order", "frame"]),
    test_fraction=st.sampled_from([0, 0.2]),
)
def test_no_frame_moves_as_recordings_grow_shrink_come_and_go(rounds, split_by, test_fraction):
    history = {"train": set(), "val": set(), "test": set()}
    for sizes in [[5, 5, 5, 0, 0, 0], *rounds]:
        names = [f"{r}/{n:02d}" for r, size in enumerate(sizes) for n in range(size)]
        splits = held_out(names, history, split_by=split_by, test_fraction=test_fraction)
        for split, members in splits.items():
            history[split].update(members)
        assert sum(map(len, history.values())) == len(set().union(*history.values()))


def test_val_keeps_its_share_as_recordings_are_added_one_by_one():
    names, splits = [], None
    for recording in range(40):
        names += [f"{recording}/{n}" for n in range(10)]
        splits = held_out(names, splits) if recording else None
    assert len(splits["val"]) == 40
    assert len({name.split("/")[0] for name in splits["val"]}) == 4


def test_new_frames_of_one_recording_never_lie_between_two_of_another_split():
    even = [f"{n:03d}" for n in range(0, 100, 2)]
    first = held_out(even)
    assert first["val"] == even[-5:]
    every = [f"{n:03d}" for n in range(99)]
    second = held_out(every, first)
    assert second["val"] == every[90:]
    longer = [f"{n:03d}" for n in range(200)]
    assert held_out(longer[:110], second)["val"] == every[90:]
    assert held_out(longer, second)["val"] == every[90:] + longer[-11:]
