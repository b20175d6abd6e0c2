"""The network with which a training starts: new, or a stored model's, for other classes."""

from pathlib import Path

import torch

from rgbx.base.errors import RgbxError
from rgbx.data.manifest import Manifest
from rgbx.models.folder import load_model
from rgbx.models.network import FusionNetwork
from rgbx.training.job import Job
from rgbx.training.losses import loss_weights


def starting_network(job: Job, manifest: Manifest) -> FusionNetwork:
    stored = isinstance(job.pretrained, str) and Path(job.pretrained).is_dir()
    network = job.architecture.build(
        len(manifest.labels.classes), manifest.inputs.sensor.channels, not stored and job.pretrained
    )
    if job.train.prior_bias:
        pixels = manifest.splits["train"].class_pixels
        prior = (torch.tensor(pixels) * loss_weights(job.loss, pixels)).log1p()
        for classifier in network.classifiers():
            classifier.get_parameter("bias").data.copy_(prior - prior.mean())
    if stored:
        _take_over(network, job, manifest)
    return network


def _take_over(network: FusionNetwork, job: Job, manifest: Manifest) -> None:
    classes, sensor = manifest.labels.classes, manifest.inputs.sensor
    config, trained = load_model(Path(str(job.pretrained)))
    job.architecture.check_same(config.architecture)
    if config.inputs.sensor.channels != sensor.channels:
        raise RgbxError(
            f"The model to start from takes {config.inputs.sensor.kind}, and this data has "
            f"{sensor.kind}, with another number of channels."
        )
    # A class that keeps its name keeps what was learnt about it.
    known = [index for index, name in enumerate(classes) if name in config.labels.classes]
    rows = [config.labels.classes.index(classes[index]) for index in known]
    for old, new in zip(trained.classifiers(), network.classifiers(), strict=True):
        # With the stored model's seed, random rows would echo its classes by their position.
        new.get_parameter("weight").data.zero_()
        for name, parameter in new.named_parameters():
            parameter.data[known] = old.get_parameter(name).data[rows]
            setattr(old, name, parameter)
    network.load_state_dict(trained.state_dict())
