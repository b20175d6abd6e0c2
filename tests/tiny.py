"""Small networks and short trainings."""

import torch

from rgbx.models.catalogue import Architecture
from rgbx.training.job import Job
from rgbx.training.loop import Training
from rgbx.training.settings import LossSettings, TrainSettings

CPU = torch.device("cpu")


def architecture(model, **settings):
    return Architecture(name=model, settings={"backbone": "test_resnet", "width": 16, **settings})


def job(model, loss=None, mean_weights=None, **train):
    defaults = {"epochs": 1, "batch_size": 4, "precision": "float32", "zoom": [0.8, 1.3]}
    return Job(
        architecture=architecture(model),
        pretrained=False,
        train=TrainSettings(**defaults | train),
        loss=LossSettings(**loss or {}),
        mean_weights=mean_weights,
    )


def train(job, shards, device=CPU):
    """Return the model's configuration, its network, and a point of the curves for each epoch."""
    reports = []
    config, network = Training(job, shards, device).run(reports.append)
    return config, network, [report.measures for report in reports if report.measures]
