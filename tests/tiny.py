"""Small networks and short trainings."""

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from rgbx.models.catalogue import Architecture, find_model
from rgbx.training.job import Job
from rgbx.training.loop import Training
from rgbx.training.settings import TrainSettings

CPU = torch.device("cpu")
VARIED = {"patch": 0.8, "rare_share": 0.5, "jitter": 1, "sensor_drop": 0.15}


def architecture(model, **settings):
    backbone = "test_vit" if find_model(model).frozen_encoder else "test_resnet"
    return Architecture(name=model, settings={"backbone": backbone, "width": 16, **settings})


def measured(mean_weights):
    """LRFNet's targets, as its measuring step hands them on."""
    maps = ("spatial", "context")
    return {"mean_weights": dict(zip(maps, mean_weights, strict=True))} if mean_weights else {}


def job(model, loss=None, mean_weights=None, **train):
    defaults = {"epochs": 1, "batch_size": 4, "precision": "float32", "zoom": [0.8, 1.3]}
    return Job(
        architecture=architecture(model),
        pretrained=False,
        train=TrainSettings(**defaults | train),
        loss=find_model(model).loss(**loss or {}),
        measurements=measured(mean_weights),
    )


def train(job, shards, device=CPU, store=None):
    """Return the model's configuration, its network, and a point of the curves for each epoch."""
    reports = []
    config, network = Training(job, shards, device).run(reports.append, store)
    return config, network, [report.measures for report in reports if report.measures]


def same_weights(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


class MemoryStore:
    def __init__(self, files=()):
        self.files, self.written = dict(files), []

    def as_after(self, writes):
        return MemoryStore(self.written[:writes][-2:])

    def names(self):
        return list(self.files)

    def read(self, name):
        return self.files[name]

    def write(self, name, content):
        self.files[name] = content
        self.written.append((name, content))

    def remove(self, name):
        del self.files[name]


def record_steps():
    """A list that grows by one with each optimiser step in this process."""
    steps = []
    register_optimizer_step_post_hook(lambda *_: steps.append(None))
    return steps
