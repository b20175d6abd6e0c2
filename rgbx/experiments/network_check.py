"""Finding out, before any work, whether a network can be trained and deployed."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from rgbx.base.errors import RgbxError, first_line
from rgbx.base.validation import SettingsError
from rgbx.experiments.experiment import Experiment
from rgbx.frames.preprocessing import SMALLEST_SIDE
from rgbx.models.catalogue import BUILT_IN, Architecture

TRAINING_SIZE = (45, 71)
PREDICTED_SIZES = ((SMALLEST_SIDE, SMALLEST_SIDE + 1), (83, 100))


def check_networks(experiments: Iterable[Experiment]) -> None:
    """Apart from the other checks of settings, because timm takes seconds to import."""
    problems = []
    for experiment in experiments:
        try:
            _check(experiment.architecture.model_dump_json())
        except RgbxError as error:
            key = "network.backbone" if "backbone" in experiment.network else "network"
            problems.append(f"experiments.{experiment.name}.{key}: {error}")
    if problems:
        raise SettingsError(problems)


@cache
def _check(architecture_json: str) -> None:
    architecture = Architecture.model_validate_json(architecture_json)
    backbone, model = architecture.settings.get("backbone"), architecture.model
    if architecture.name in BUILT_IN and _is_proven(backbone, model.shipped_backbones):
        return  # the trial takes seconds
    import torch

    try:
        with torch.random.fork_rng([]):
            _try_out(architecture)
    except RgbxError:
        raise
    except Exception as error:  # timm, the exporter and OpenVINO each raise their own
        raise RgbxError(
            f"{model.title} with {backbone or 'these settings'} fails when it is "
            f"trained or exported: {first_line(error)}"
        ) from None


def _is_proven(backbone: str | None, shipped: set[str | None]) -> bool:
    """A model that ships with ResNets takes any of them."""
    if backbone in shipped:
        return True
    from rgbx.models.backbone import is_resnet

    return all(name is not None and is_resnet(name) for name in (backbone, *shipped))


def _try_out(architecture: Architecture) -> None:
    import torch

    from rgbx.bench.workload import Workload
    from rgbx.inference.loading import BACKENDS, segmenter_for

    workload = Workload.untrained(architecture.name, **architecture.settings)
    network = workload.network.train()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1  # so that one pass gives statistics that let the images through
    network(torch.randn(8, 3, *TRAINING_SIZE), torch.randn(8, 1, *TRAINING_SIZE)).sum().backward()
    fastest, reference = (
        segmenter_for(*workload, torch.device("cpu"), backend) for backend in BACKENDS
    )
    for size in PREDICTED_SIZES:
        pair = workload.config.inputs.resample(*workload.scene(size), 1)
        expected = reference.logits(*pair)
        if not np.abs(fastest.logits(*pair) - expected).max() <= 0.02 * expected.std():
            raise ValueError("its ONNX graph does not give PyTorch's logits at every size.")
