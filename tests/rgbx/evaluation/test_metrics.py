import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, jaccard_score, recall_score

from rgbx.evaluation.accumulator import MetricAccumulator, interval_text
from rgbx.evaluation.metrics import confusion, score
from rgbx.frames.labels import IGNORE, MAX_CLASSES


@given(seed=st.integers(0, 999), classes=st.sampled_from([2, 9, 40, MAX_CLASSES]))
def test_scores_match_scikit_learn(seed, classes):
    random = np.random.default_rng(seed)
    label = random.integers(classes, size=(12, 15)).astype(np.uint8)
    guess = np.where(random.random(label.shape) < 0.6, label, random.permutation(label))
    label[random.random(label.shape) < 0.2] = IGNORE
    truth, predicted = label[label != IGNORE], guess[label != IGNORE]
    present = {"labels": np.unique(truth), "average": "macro"}
    scores = score(confusion(label, guess, classes))
    assert scores.miou == pytest.approx(100 * jaccard_score(truth, predicted, **present))
    assert scores.macc == pytest.approx(100 * recall_score(truth, predicted, **present))
    assert scores.pixel_accuracy == pytest.approx(100 * accuracy_score(truth, predicted))


def test_an_absent_class_is_left_out_and_also_counted_as_zero():
    scores = score(np.array([[3, 0, 1], [0, 4, 0], [0, 0, 0]]))
    assert scores.iou == [75, 100, None]
    assert (scores.miou, scores.miou_absent_as_zero) == pytest.approx((87.5, 175 / 3))


def test_an_interval_takes_more_than_one_frame():
    counted = MetricAccumulator()
    counted.add_frame(0, "right", np.array([[4, 0], [0, 4]]), None)
    assert interval_text(counted.headline()) == ""
    counted.add_frame(1, "wrong", np.array([[0, 4], [4, 0]]), None)
    assert interval_text(counted.headline()) == "0.0 to 100.0"


def test_neighbouring_frames_do_not_narrow_the_interval():
    def interval(frames_of_each):
        counted = MetricAccumulator()
        for position in range(6 * frames_of_each):
            recording = position % 6
            matrix = np.array([[9, recording], [1, 9]])
            counted.add_frame(position, f"{recording}/{position}", matrix, None)
        return interval_text(counted.headline())

    assert interval(20) == interval(1)
