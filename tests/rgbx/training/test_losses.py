import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rgbx.frames.labels import IGNORE
from rgbx.models.glpnet.loss import AuxiliaryLoss
from rgbx.models.glpnet.settings import GLPNetLossSettings
from rgbx.models.lrfnet.loss import GuidedLoss, guidance
from rgbx.models.network import Heads, ModelLoss
from rgbx.models.settings import LossSettings
from rgbx.training.losses import Criterion, class_weights, hard_pixels
from tests.plain import array, enlarge, softmax

PIXELS = [900, 60, 40, 0]
WEIGHTS = [1 / math.log(1.02 + count / 1000) for count in PIXELS]


def random_label(frames=2):
    label = torch.randint(4, (frames, 8, 12))
    return label.masked_fill(torch.rand(label.shape) < 0.2, IGNORE)


def plain_cross_entropy(logits, label, weights, ohem):
    logits = enlarge(array(logits), label.shape)
    pixels = sorted(
        (softmax(logits[:, row, column])[label[row, column]], label[row, column])
        for row, column in np.argwhere(label != IGNORE)
    )
    if ohem:
        pixels = pixels[: max(sum(p < 0.7 for p, _ in pixels), math.ceil(len(pixels) / 16))]
    return sum(-weights[c] * math.log(p) for p, c in pixels) / sum(weights[c] for _, c in pixels)


def plain_equation_6(attention, label, means):
    share = enlarge(array(attention), label.shape)[0]
    terms = [
        np.mean((share[label == c] - mean) ** 2)
        for c, mean in enumerate(means)
        if mean is not None and (label == c).any()
    ]
    return np.mean(terms) if terms else 0


def test_class_weights():
    np.testing.assert_allclose(class_weights(PIXELS), WEIGHTS, rtol=1e-6)
    softened = Criterion(
        LossSettings(class_weights=True, class_weight_power=0.5), PIXELS, ModelLoss()
    )
    np.testing.assert_allclose(softened.weights, np.sqrt(WEIGHTS), rtol=1e-6)


@given(threshold=st.floats(0.01, 1), share=st.floats(0.01, 1), confidence=st.floats(0.01, 5))
def test_ohem_keeps_improbable_pixels_and_at_least_its_share(threshold, share, confidence):
    losses, valid = torch.rand(3, 100) / confidence, torch.rand(3, 100) < 0.8
    for row, ok, kept in zip(
        losses, valid, hard_pixels(losses, valid, threshold, share), strict=True
    ):
        order = sorted(np.flatnonzero(ok), key=lambda i: -row[i])
        count = max(int((torch.exp(-row[ok]) < threshold).sum()), math.ceil(ok.sum() * share))
        assert set(np.flatnonzero(kept)) == set(order[:count])


@given(classes=st.lists(st.sampled_from([0, 1, 2, 3, IGNORE]), min_size=1, unique=True))
def test_equation_6_averages_over_the_present_classes_with_a_target(classes):
    label = torch.tensor(classes)[torch.randint(len(classes), (2, 8, 12))]
    attention = torch.rand(2, 1, 2, 3, requires_grad=True)
    loss = guidance(attention, label, torch.tensor([math.nan, 0.2, 0.9, math.nan]))
    expected = [
        plain_equation_6(a, y.numpy(), [None, 0.2, 0.9, None])
        for a, y in zip(attention, label, strict=True)
    ]
    np.testing.assert_allclose(array(loss), expected, atol=1e-6)
    assert torch.autograd.grad(loss.sum(), attention)[0].isfinite().all()


@pytest.mark.parametrize("confident", [False, True])
def test_equation_7(confident):
    label = random_label()
    logits = torch.randn(2, 4, 4, 6)
    if confident:  # so that OHEM falls back on its least share
        logits = torch.randn(2, 4, 8, 12) + 9 * (label[:, None] == torch.arange(4)[:, None, None])
    attention = tuple(torch.rand(2, 2, 1, 2, 3))
    means = [[0.1, 0.3, 0.5, None], [0.9, 0.2, 0.6, None]]
    criterion = Criterion(
        LossSettings(class_weights=True, ohem=True), PIXELS, GuidedLoss(0.1, means, background=0)
    )
    expected = [
        plain_cross_entropy(logits[n], y, WEIGHTS, ohem=True)
        + 0.1 * sum(plain_equation_6(attention[p][n], y, [None, *means[p][1:]]) for p in (0, 1))
        for n, y in enumerate(label.numpy())
    ]
    np.testing.assert_allclose(
        criterion(Heads(logits, attention=attention), label), expected, rtol=1e-4
    )


def test_auxiliary_losses_weigh_a_fifth_each():
    label, levels = random_label(1), [torch.randn(1, 4, side, side) for side in (4, 1, 2)]
    main, *auxiliary = (plain_cross_entropy(z[0], label[0].numpy(), [1] * 4, False) for z in levels)
    loss = Criterion(LossSettings(), PIXELS, AuxiliaryLoss(GLPNetLossSettings().auxiliary_weight))(
        Heads(levels[0], tuple(levels[1:])), label
    )
    assert loss.item() == pytest.approx(main + 0.2 * sum(auxiliary), rel=1e-5)


def test_an_image_without_labelled_pixels_adds_zero():
    logits = torch.randn(1, 4, 2, 3, requires_grad=True)
    criterion = Criterion(
        LossSettings(class_weights=True, ohem=True), PIXELS, GuidedLoss(0.1, [[0.5] * 4], None)
    )
    loss = criterion(
        Heads(logits, attention=(torch.rand(1, 1, 2, 3),)), torch.full((1, 8, 12), IGNORE)
    )
    assert loss.item() == 0
    assert not torch.autograd.grad(loss, logits)[0].any()
