"""Training frames a second, beside a plain PyTorch loop: python -m benchmarks.train

Both sides use the `paper` recipe's network, loss and optimiser, from random weights, on generated
480x640 frames. The plain side is eager float32 with a DataLoader that decodes PNGs and augments
frame by frame. It needs neither Ray nor the network.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset

from pipeline.experiment import resolve
from rgbx.data.labels import IGNORE
from rgbx.data.prepare import prepare
from rgbx.data.scenes import draw_scene
from rgbx.data.settings import DataSettings
from rgbx.hardware import choose_device
from rgbx.parallel import processor, usable_cores
from rgbx.training.job import Job
from rgbx.training.loop import Training
from rgbx.training.losses import Criterion
from rgbx.training.optimizers import build_optimizer
from rgbx.training.settings import TrainSettings

HEIGHT, WIDTH = 480, 640
CLASSES = {"lrfnet": 9, "glpnet": 40}
FOLDERS = ("rgb", "thermal", "labels")
ROUNDS = 3


def write_frames(folder: Path, count: int) -> None:
    random = np.random.default_rng(0)
    for index in range(count):
        rgb, x, label = draw_scene(random)
        images = (
            cv2.resize(rgb, (WIDTH, HEIGHT)),
            cv2.resize((255 * x).astype(np.uint8), (WIDTH, HEIGHT)),
            cv2.resize(label, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST),
        )
        for name, image in zip(FOLDERS, images, strict=True):
            (folder / name).mkdir(exist_ok=True, parents=True)
            cv2.imwrite(str(folder / name / f"{index}.png"), image)


class PlainFrames(Dataset[tuple[np.ndarray, ...]]):
    def __init__(self, folder: Path, count: int, settings: TrainSettings) -> None:
        self.folder, self.count, self.settings = folder, count, settings

    def __len__(self) -> int:
        return self.count * self.settings.passes_per_epoch

    def __getitem__(self, index: int) -> tuple[np.ndarray, ...]:
        random = np.random.default_rng()
        least, greatest = self.settings.zoom
        zoom, flip = random.uniform(least, greatest), random.choice([1, -1])
        height, width = round(HEIGHT * zoom), round(WIDTH * zoom)
        top, left = (
            random.integers(max(0, spare) + 1) for spare in (height - HEIGHT, width - WIDTH)
        )
        images = []
        for name in FOLDERS:
            image = np.asarray(Image.open(self.folder / name / f"{index % self.count}.png"))
            method, fill = (
                (cv2.INTER_NEAREST, IGNORE) if name == "labels" else (cv2.INTER_LINEAR, 0)
            )
            image = cv2.resize(image, (width, height), interpolation=method)
            image = image[top : top + HEIGHT, left : left + WIDTH][:, ::flip]
            margins = (0, HEIGHT - image.shape[0], 0, WIDTH - image.shape[1])
            images.append(cv2.copyMakeBorder(image, *margins, cv2.BORDER_CONSTANT, value=fill))
        rgb, x = (
            np.atleast_3d(i).transpose(2, 0, 1).astype(np.float32, "C") / 64 - 2 for i in images[:2]
        )
        return rgb, x, images[2].astype(np.int64)


def plain_epoch(job: Job, frames: PlainFrames, device: torch.device) -> Callable[[], object]:
    classes, on_gpu = CLASSES[job.architecture.name], device.type == "cuda"
    network = job.architecture.build(classes, 1, pretrained=False).to(device)
    criterion = Criterion(job.loss, [1] * classes, job.mean_weights, 0).to(device)
    optimizer = build_optimizer(network, job.train)
    loader = DataLoader(
        frames,
        job.train.batch_size,
        shuffle=True,
        drop_last=True,
        pin_memory=on_gpu,
        num_workers=min(8, usable_cores()),
        persistent_workers=True,
    )

    def epoch() -> float:
        for batch in loader:
            rgb, x, label = (tensor.to(device, non_blocking=True) for tensor in batch)
            loss = criterion(network.heads(rgb, x), label).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return loss.item()

    return epoch


def seconds(epoch: Callable[[], object]) -> float:
    """Both kinds of epoch end by reading a loss, which waits for the device."""
    started = time.perf_counter()
    epoch()
    return time.perf_counter() - started


def compare(model: str, folder: Path, count: int, device: torch.device, precision: str) -> str:
    on_gpu, classes = device.type == "cuda", CLASSES[model]
    data = DataSettings(
        path=str(folder), classes=[str(c) for c in range(classes)], background="0", val_fraction=0
    )
    prepare(folder / "raw", folder / model, data)
    written = {"data": {"path": str(folder)}, "model": model, "recipe": "paper"}
    written["train"] = {"passes_per_epoch": 10 if on_gpu else 1, "precision": precision}
    written["network"] = {} if on_gpu else {"backbone": "resnet18"}
    paper = resolve(model, written)
    job = Job(
        architecture=paper.architecture,
        pretrained=False,
        train=paper.train,
        loss=paper.loss,
        mean_weights=[[0.5] * classes] * 2 if paper.pretrain else None,
    )
    training = Training(job, folder / model, device)
    sides = (
        plain_epoch(job, PlainFrames(folder / "raw", count, job.train), device),
        lambda: training.train_epoch(1, lambda _: None),
    )
    first, *rounds = ([seconds(side) for side in sides] for _ in range(1 + ROUNDS))
    plain, tuned = map(statistics.median, zip(*rounds, strict=True))
    frames = training.steps_per_epoch * job.train.batch_size
    setting = f"{paper.network['backbone']} | {job.train.batch_size} | {training.step.dtype}"
    rates = f"{frames / plain:.2f} | {frames / tuned:.2f} | {plain / tuned:.2f}x"
    return f"| {model} | {setting} | {rates} | {first[1] - tuned:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(CLASSES), metavar="MODEL")
    parser.add_argument("--precision", default="auto", help="of the rgbx side")
    options = parser.parse_args()
    device = choose_device("auto")
    count = 48 if device.type == "cuda" else 16
    print(
        torch.cuda.get_device_name() if device.type == "cuda" else "CPU",
        processor(),
        torch.__version__,
        sep=", ",
    )
    print("| Model | Backbone | Batch | rgbx's precision | Plain | rgbx | Ratio | Start-up, s |")
    with tempfile.TemporaryDirectory() as folder:
        write_frames(Path(folder, "raw"), count)
        for model in options.models:
            print(compare(model, Path(folder), count, device, options.precision), flush=True)


if __name__ == "__main__":
    main()
