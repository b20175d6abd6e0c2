"""What is timed: a network, and a pair of frames for it."""

from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch

from rgbx.base.errors import RgbxError
from rgbx.data.datasets import DATASETS
from rgbx.data.scenes import draw_scene
from rgbx.data.settings import DataSettings
from rgbx.frames.preprocessing import InputSpec, Size
from rgbx.frames.sensor import Sensor
from rgbx.frames.units import millimetres
from rgbx.inference.segmenter import read_pair
from rgbx.models.catalogue import Architecture, find_model, model_names
from rgbx.models.folder import ModelConfig, load_model
from rgbx.models.network import FusionNetwork

USUAL_SIZE = (480, 640)


class Workload(NamedTuple):
    config: ModelConfig
    network: FusionNetwork

    @classmethod
    def named(cls, model: str) -> "Workload":
        """A model folder, or the name of a model, whose network gets random weights."""
        if model in model_names() and not Path(model).exists():
            return cls.untrained(model)
        return cls(*load_model(Path(model)))

    @classmethod
    def untrained(cls, model: str, **settings: Any) -> "Workload":
        dataset = find_model(model).dataset
        labels, depth = (
            DataSettings(dataset=dataset, path=".").label_scheme(),
            DATASETS[dataset].x_kind == "depth",
        )
        sensor = Sensor(
            kind=DATASETS[dataset].x_kind,
            dtype="uint16" if depth else "uint8",
            unit="mm" if depth else None,
            zero_is_missing=depth,
            homography=None,
        )
        x = 3000 if depth else 128
        inputs = InputSpec(
            sensor=sensor,
            size=None,
            rgb_mean=[128] * 3,
            rgb_std=[64] * 3,
            x_mean=[x],
            x_std=[x / 2],
            x_frame_means=[x, x],
        )
        architecture = Architecture(name=model, settings=settings)
        torch.manual_seed(0)
        network = architecture.build(len(labels.classes), 1, pretrained=False)
        inputs = network.input_spec(inputs)
        config = ModelConfig(
            architecture=architecture, labels=labels, inputs=inputs, scale=1, origin={}
        )
        for layer in network.modules():
            # timm starts residual branches at zero, which no trained network has.
            if isinstance(layer, torch.nn.BatchNorm2d) and not layer.weight.any():
                torch.nn.init.constant_(layer.weight, 0.2)
        return cls(config, network.eval())

    def read(self, rgb: Path, x: Path | None = None) -> tuple[np.ndarray, np.ndarray]:
        colour, second, inputs = read_pair(self.config.inputs, rgb, x, None)
        if inputs.sensor != self.config.inputs.sensor:
            raise RgbxError(f"Give the pair in {self.config.inputs.sensor.unit}, as in training.")
        return colour, second

    def scene(self, size: Size | None = None) -> tuple[np.ndarray, np.ndarray]:
        """A generated pair, as the model's own sensors would store it."""
        inputs = self.config.inputs
        sensor = inputs.sensor
        rgb_size, x_size = sensor.homography_sizes or [list(size or USUAL_SIZE)] * 2
        if size and tuple(rgb_size) != size:
            raise RgbxError(f"The model's homography needs --size {rgb_size[0]}x{rgb_size[1]}.")
        rgb, x, _ = draw_scene(np.random.default_rng(0))
        x = cv2.resize(x, x_size[::-1])
        x = (inputs.x_mean[0] + (x - x.mean()) * inputs.x_std[0]) / millimetres(sensor.unit)
        if sensor.dtype != "float32":
            x = x.clip(1, np.iinfo(sensor.dtype).max - 1)
        x = x.astype(sensor.dtype) << 3 if sensor.unit == "sunrgbd" else x.astype(sensor.dtype)
        x = x.byteswap() if sensor.swap_bytes else x
        return cv2.resize(rgb, rgb_size[::-1]), np.dstack([x] * 3) if sensor.channels == 3 else x
