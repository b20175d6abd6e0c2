from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import jaccard_score

from rgbx.base.errors import RgbxError
from rgbx.data.settings import DataSettings
from rgbx.data.splits.frame_ids import frame_id
from rgbx.data.splits.model_frames import ModelFrames
from rgbx.evaluation.comparison import ComparedModel, IncomparableError, LabelledFrames, compare
from rgbx.frames.pairs import Frame

LABELS = DataSettings(path="", classes=list("abc")).label_scheme()


def make_frames(names):
    """The red channel is model A's mask and the green one B's. Both fail on the same frames."""
    random, frames = np.random.default_rng(0), []
    for name in names:
        label, hardness = (
            random.integers(3, size=(20, 20), dtype=np.uint8),
            random.uniform(0.1, 0.9),
        )
        draws = random.random((3, 20, 20))
        wrong = draws < np.array([hardness, hardness - 0.05, 0])[:, None, None]
        frames.append(Frame(name, np.dstack((label + wrong) % 3).astype(np.uint8), None, label))
    return frames


def model(channel, seen=(), labels=LABELS, kind="thermal"):
    sensor = SimpleNamespace(kind=kind, unit=None)
    segmenter = SimpleNamespace(
        config=SimpleNamespace(labels=labels, inputs=SimpleNamespace(sensor=sensor)),
        read=lambda rgb, x, unit: SimpleNamespace(rgb=rgb, readings=x),
        indices=lambda rgb, readings, size: rgb[..., channel],
    )
    ids = [frame_id(frame.name, frame.rgb) for frame in seen]
    return ComparedModel("AB"[channel], segmenter, ModelFrames().followed_by({"train": ids}))


def compared(first, second, frames):
    return compare(first, second, LabelledFrames(frames, LABELS, None, "frames"), 5)


def iou(frames, channel):
    labels, masks = (
        np.ravel([f.label for f in frames]),
        np.ravel([f.rgb[..., channel] for f in frames]),
    )
    return 100 * jaccard_score(labels, masks, average=None)


def gain(frames):
    return (iou(frames, 1) - iou(frames, 0)).mean()


def test_scores_are_of_the_frames_that_neither_has_seen():
    frames = make_frames(f"{recording}_{n}" for recording in "pq" for n in range(10))
    found, unseen = compared(model(0, frames[:3]), model(1, frames[2:5]), frames), frames[5:]
    assert (found.overall.frames, found.left_out) == (15, 5)
    np.testing.assert_allclose(
        [[c.a, c.b] for c in found.by_class()], np.c_[iou(unseen, 0), iou(unseen, 1)]
    )
    assert {c.name: c.change for c in found.by_recording()} == pytest.approx(
        {"p_": gain(unseen[:5]), "q_": gain(unseen[5:])}
    )
    ranked = [frame.name for frame in sorted(unseen, key=lambda frame: gain([frame]))]
    assert [example.frame.name for example in found.examples] == ranked[:4] + ranked[-4:]


def test_the_interval_is_paired():
    frames = make_frames(map(str, range(40)))
    found = compared(model(0), model(1), frames)
    random = np.random.default_rng(1)
    gains = [gain([frames[n] for n in random.integers(40, size=40)]) for _ in range(200)]
    assert found.interval == pytest.approx(np.percentile(gains, [2.5, 97.5]), abs=0.4)
    assert found.interval[0] > 0
    assert compared(model(0), model(0), frames).interval == (0, 0)


def test_copies_within_a_recording_do_not_narrow_the_interval():
    frames = make_frames(f"{recording}/0" for recording in "abcdef")
    copies = [frame._replace(name=f"{frame.name}{n}") for frame in frames for n in range(10)]
    once, tenfold = (compared(model(0), model(1), given) for given in (frames, copies))
    assert tenfold.interval == pytest.approx(once.interval)


def test_what_cannot_be_compared_is_refused():
    frames = make_frames("abcdef")
    with pytest.raises(IncomparableError, match="Only 4 of the 6 frames are new to both"):
        compared(model(0, frames[:1]), model(1, frames[1:2]), frames)
    with pytest.raises(IncomparableError, match="A is from before"):
        compared(model(0)._replace(frames=None), model(1), frames)
    with pytest.raises(RgbxError, match="A takes depth, and B thermal"):
        compared(model(0, kind="depth"), model(1), frames)
    with pytest.raises(RgbxError, match="2 is c in the data, and d in the model"):
        compared(
            model(0), model(1, labels=LABELS.model_copy(update={"classes": list("abd")})), frames
        )
