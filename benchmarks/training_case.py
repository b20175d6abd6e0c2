"""What the training benchmarks share: generated frames at 480x640, and an experiment on them."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.plain_training import FOLDERS
from rgbx.data.prepare import prepare
from rgbx.data.scenes import draw_scene
from rgbx.experiments.experiment import resolve
from rgbx.experiments.steps import job_for
from rgbx.training.job import Job

HEIGHT, WIDTH = 480, 640
CLASSES = {"lrfnet": 9, "glpnet": 40, "vitfuse": 9}


def write_frames(folder: Path, count: int) -> None:
    """With a camera's noise, so that the files take as long to decode as real ones."""
    random = np.random.default_rng(0)
    for role in FOLDERS:
        (folder / role).mkdir(parents=True)
    for index in range(count):
        rgb, x, label = draw_scene(random)
        images = []
        for image in (rgb, (255 * x).astype(np.uint8)):
            large = cv2.resize(image, (WIDTH, HEIGHT))
            images.append(
                cv2.add(large, np.asarray(random.integers(6, size=large.shape), np.uint8))
            )
        images.append(cv2.resize(label, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST))
        for role, image in zip(FOLDERS, images, strict=True):
            cv2.imwrite(str(folder / role / f"{index}.png"), image)


def written(model: str, raw: Path, recipe: str, on_gpu: bool, **train: Any) -> dict[str, Any]:
    """As params.yaml would hold it."""
    classes = [str(number) for number in range(CLASSES[model])]
    data = {"path": str(raw), "classes": classes, "background": "0", "val_fraction": 0}
    return {
        "data": data | {"x_kind": "thermal"},
        "model": model,
        "recipe": recipe,
        "network": {"pretrained": False} | ({} if on_gpu else {"backbone": "resnet18"}),
        "train": train,
    }


def prepared(settings: dict[str, Any], shards: Path) -> Job:
    """The job of the final training. LRFNet's has targets for eq. 6, which GLPNet does not read."""
    experiment = resolve("benchmark", settings)
    if not shards.exists():
        prepare(Path(settings["data"]["path"]), shards, experiment.data)
    means = dict.fromkeys(("spatial", "context"), [0.5] * CLASSES[experiment.model])
    return job_for(experiment, "train", {"mean_weights": means})
