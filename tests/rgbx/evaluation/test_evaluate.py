import numpy as np
import pytest
import torch
from scipy.stats import bootstrap
from sklearn.metrics import confusion_matrix

from rgbx.data.shards import ShardReader
from rgbx.evaluation.accumulator import MetricAccumulator
from rgbx.evaluation.cost import cost
from rgbx.evaluation.evaluate import evaluate, protocol_mask
from rgbx.evaluation.metrics import bootstrap_interval, class_counts, score
from rgbx.evaluation.settings import EvaluateSettings
from rgbx.frames.preprocessing import resize_label
from rgbx.inference.backends.eager import EagerSegmenter
from rgbx.models.catalogue import Architecture
from tests.plain import array, enlarge
from tests.tiny import CPU, job, train


@pytest.fixture(scope="module")
def scored(scene_shards):
    settings = job("lrfnet", epochs=8, learning_rate=0.01, short_side=48)
    segmenter = EagerSegmenter(*train(settings, scene_shards["mfnet"])[:2], CPU)
    reader = ShardReader(scene_shards["mfnet"], "train")
    return segmenter, reader, evaluate(segmenter, reader, None, EvaluateSettings())


def matrix_of(frames, predict):
    labels, masks = zip(*((frame.label, predict(frame)) for frame in frames), strict=True)
    return confusion_matrix(np.ravel(labels), np.ravel(masks), labels=range(9))


def recalibrated(x):
    return (np.float32(1.1) * x + 25.5).round().clip(max=255).astype(np.uint8)


def shifted(x, pixels):
    return np.hstack([np.repeat(x[:, :1], pixels, 1), x[:, :-pixels]])


@pytest.mark.parametrize(
    ("group", "change"),
    [
        ("all", lambda rgb, x: (rgb, x)),
        ("fault/intact", lambda rgb, x: (rgb, x)),
        ("fault/rgb_black", lambda rgb, x: (0 * rgb, x)),
        ("fault/x_dead", lambda rgb, x: (rgb, 0 * x)),
        ("fault/x_recalibrated", lambda rgb, x: (rgb, recalibrated(x))),
        ("fault/shift_2", lambda rgb, x: (rgb, shifted(x, 2))),
        ("fault/shift_4", lambda rgb, x: (rgb, shifted(x, 4))),
        ("fault/shift_8", lambda rgb, x: (rgb, shifted(x, 8))),
    ],
)
def test_a_fault_scores_as_predicting_on_such_frames_does(scored, group, change):
    segmenter, reader, tally = scored
    expected = matrix_of(reader, lambda frame: segmenter.predict(*change(frame.rgb, frame.x)))
    np.testing.assert_array_equal(tally.matrices[group], expected)
    assert len({matrix.tobytes() for matrix in tally.matrices.values()}) == 9


@pytest.mark.parametrize(("subset", "letter"), [("day", "D"), ("night", "N")])
def test_day_and_night_go_by_the_frames_names(scored, subset, letter):
    segmenter, reader, tally = scored
    frames = [frame for frame in reader if frame.name.endswith(letter)]
    expected = score(matrix_of(frames, lambda frame: segmenter.predict(frame.rgb, frame.x)))
    found = tally.headline()[subset]
    assert (found["frames"], found["miou"]) == (8, round(expected.miou, 3))


@pytest.mark.parametrize("workers", [1, 3, 17])
def test_any_number_of_workers_counts_each_frame_once(scored, workers):
    segmenter, reader, whole = scored
    settings = EvaluateSettings(robustness_frames=5)
    parts = (evaluate(segmenter, reader, range(w, 16, workers), settings) for w in range(workers))
    tally = MetricAccumulator.merged(parts)
    np.testing.assert_array_equal(tally.matrices["all"], whole.matrices["all"])
    assert tally.by_frame() == whole.by_frame()
    headline, expected = tally.headline(), whole.headline()
    assert headline.pop("robustness")["x_dead"]["frames"] == 5
    assert expected.pop("robustness")["x_dead"]["frames"] == 16
    assert headline == expected


def logits_and_attention(segmenter, rgb, x, scale):
    spec = segmenter.config.inputs
    rgb, x = spec.resample(np.ascontiguousarray(rgb), np.ascontiguousarray(x), scale)
    pair = ((rgb - spec.rgb_mean) / spec.rgb_std, (x - spec.x_mean) / spec.x_std)
    heads = segmenter.network.heads(*(torch.tensor(i).float().permute(2, 0, 1)[None] for i in pair))
    return array(heads.logits[0]), array(torch.cat(heads.attention, 1)[0])


def test_multi_scale_testing_sums_the_probabilities(scored):
    segmenter, reader, _ = scored
    frame, total = reader[0], 0
    for scale in (0.5, 1.5):
        for way in (1, -1):
            logits, _ = logits_and_attention(
                segmenter, frame.rgb[:, ::way], frame.x[:, ::way], scale / 2
            )
            odds = np.exp(enlarge(logits, frame.label.shape))[..., ::way]
            total = total + odds / odds.sum(0)
    settings = EvaluateSettings(scales=[0.5, 1.5], flip=True)
    mask = protocol_mask(segmenter, frame, settings)
    assert (
        np.mean(mask == total.argmax(0))
        > 0.999
        > np.mean(mask == segmenter.predict(frame.rgb, frame.x))
    )
    tally = evaluate(segmenter, reader, [0], settings)
    np.testing.assert_array_equal(tally.matrices["all"], matrix_of([frame], lambda _: mask))


def test_within_class_variance_pools_the_pixels_of_all_frames(scored):
    segmenter, reader, _ = scored
    frames = [reader[position] for position in range(4)]
    maps = [enlarge(logits_and_attention(segmenter, f.rgb, f.x, 0.5)[1], (48, 64)) for f in frames]
    labels = np.array([resize_label(frame.label, (48, 64)) for frame in frames])
    found = evaluate(segmenter, reader, range(4)).by_class([])["attention"]
    for index, name in enumerate(("spatial", "context")):
        expected = [np.array(maps)[:, index][labels == c].var() for c in range(5)]
        assert found[name]["variance"][:5] == pytest.approx(expected, abs=1e-7)
        assert found[name]["variance"][5:] == [None] * 4


def test_the_interval_matches_scipys_bootstrap():
    random = np.random.default_rng(1)
    matrices = random.integers(20, size=(40, 3, 3)) + np.eye(3, dtype=int) * random.integers(
        200, size=(40, 1, 1)
    )
    expected = bootstrap(
        [np.arange(40)],
        lambda frames: score(matrices[frames].sum(0)).miou,
        method="percentile",
        n_resamples=4000,
        rng=0,
    ).confidence_interval
    found = bootstrap_interval(np.array([class_counts(matrix) for matrix in matrices]))
    assert found == pytest.approx(tuple(expected), abs=0.07 * (expected.high - expected.low))


def test_cost_is_counted_at_the_working_size(scored):
    config = scored[0].config
    paper = {"architecture": Architecture(name="lrfnet", settings={}), "scale": 0.5}
    inputs = config.inputs.model_copy(update={"usual_size": [960, 1280]})
    found = cost(config.model_copy(update=paper | {"inputs": inputs}), (960, 1280))
    assert (found["parameters"], round(found["multiply_adds"] / 1e9, 1)) == (25_895_769, 31.8)
