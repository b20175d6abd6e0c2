"""One training step beside that of the benchmark's plain loop."""

import copy

import pytest
import torch
from torch.nn.utils import parameters_to_vector

from benchmarks.plain_training import plain_loss
from rgbx.data.batches import WorkingFrames
from rgbx.data.shards import ShardReader
from rgbx.frames.labels import IGNORE
from rgbx.frames.tensors import Normalise
from rgbx.models.folder import load_model
from rgbx.training.losses import Criterion
from rgbx.training.step import OptimizerStep
from tests.tiny import CPU, job

TOLERANCES = {"float32": (1e-5, 1e-4), "bfloat16": (0.005, 0.08)}
"""Relative, of the loss and of the whole gradient."""


def assert_step_is_the_plain_one(folders, scene_shards, model, device, precision):
    dataset = {"lrfnet": "mfnet", "glpnet": "nyuv2"}[model]
    config, plain = load_model(folders / dataset)
    ours, reader = copy.deepcopy(plain).train(), ShardReader(scene_shards[dataset], "train")
    [batch] = WorkingFrames(reader, 1, CPU, 0).batches([range(8)])
    inputs, label = Normalise(config.inputs)(batch.rgb, batch.x), batch.label.long()
    label[:, :9] = IGNORE
    means = torch.rand(2, 9).tolist() if model == "lrfnet" else None
    loss = {"class_weights": True} | ({"ohem": True, "eta": 1} if model == "lrfnet" else {})
    settings = job(
        model, loss, means, optimizer="sgd", weight_decay=0, precision=precision, batch_size=8
    )
    model_loss = ours.loss(settings.loss, config.labels, settings.measurements)
    criterion = Criterion(settings.loss, reader.manifest.splits["train"].class_pixels, model_loss)

    heads = plain.train().heads(*(image.contiguous() for image in inputs))
    expected = plain_loss(settings, heads, label, criterion.weights)
    gradients = torch.autograd.grad(expected, list(plain.parameters()))
    step = OptimizerStep(ours, criterion, settings.train, device)
    found = step(*(tensor.to(device) for tensor in (*inputs, label)), rate=1)

    # At a rate of 1, SGD's first step is the gradient.
    pairs = zip(plain.parameters(), ours.parameters(), gradients, strict=True)
    errors = [(before - after.cpu() - gradient).contiguous() for before, after, gradient in pairs]
    size = parameters_to_vector(gradient.contiguous() for gradient in gradients).norm()
    assert found.item() == pytest.approx(expected.item(), rel=TOLERANCES[precision][0])
    assert parameters_to_vector(errors).norm() / size < TOLERANCES[precision][1]
