"""`Sensor.readings` and `InputSpec.resample` as ONNX nodes, for programs that run without rgbx."""

import math

import numpy as np
from onnx import TensorProto

from rgbx.export.nodes import Nodes
from rgbx.frames.preprocessing import SMALLEST_SIDE, InputSpec
from rgbx.frames.sensor import (
    NO_DATA_ABOVE,
    NO_DATA_BELOW,
    NO_RETURN_TOLERANCE,
    NO_RETURNS,
    SUNRGBD_REACH_MM,
    Sensor,
)
from rgbx.frames.units import millimetres
from rgbx.inference.onnx_network import INPUTS

FLOAT, INTEGER = TensorProto.FLOAT, TensorProto.INT64


def write_preprocessing(n: Nodes, inputs: InputSpec, scale: float) -> None:
    """From the graph's `rgb` and `x` to the network's inputs."""
    frame_size = _size(n, "rgb")
    prepared = n.Identity([float(side) for side in inputs.size]) if inputs.size else frame_size
    # In double precision, since a half decides the size.
    exact_scale = n.Constant(value=_double(scale))
    sides = n.Cast(prepared, to=TensorProto.DOUBLE)
    if inputs.usual_size:
        usual_area = n.Constant(value=_double(math.prod(inputs.usual_size)))
        area = n.Mul(n.Gather(sides, 0), n.Gather(sides, 1))
        exact_scale = n.Mul(exact_scale, n.Sqrt(n.Div(usual_area, area)))
    scaled = n.Round(n.Mul(sides, exact_scale))
    size = n.Max(n.Cast(scaled, to=FLOAT), float(SMALLEST_SIDE))

    rgb = _resize(n, n.Cast("rgb", to=FLOAT), size)
    # OpenCV rounds a half to even, but upwards when it halves an image.
    halved = n.Equal(n.ReduceMax(n.Abs(n.Sub(frame_size, n.Mul(size, 2.0)))), 0.0)
    rgb = n.Round(n.Add(rgb, n.Where(halved, 0.125, 0.0)))
    n.Unsqueeze(n.Cast(rgb, to=TensorProto.UINT8), [0], output=INPUTS[0])

    sensor = inputs.sensor
    values, present = _readings(n, sensor)
    planes = [n.Where(present, values, 0.0), n.Cast(present, to=FLOAT)]
    if sensor.homography:
        places = _places(n, sensor, frame_size)
        x_size = n.Gather(_size(n, values), [1, 0])
        grid = n.Sub(n.Div(n.Add(n.Mul(places, 2.0), 1.0), x_size), 1.0)  # as GridSample takes it
        planes = [_sample(n, plane, grid) for plane in planes]
    total, share = (_resize(n, plane, size) for plane in planes)
    readings = n.Where(n.GreaterOrEqual(share, 0.5), n.Div(total, share), np.nan)
    n.Unsqueeze(readings, [0], output=INPUTS[1])


def _readings(n: Nodes, sensor: Sensor) -> tuple[str, str]:
    """(H, W, C) values, and whether each is a reading."""
    values = n.Cast("x" if sensor.channels > 1 else n.Unsqueeze("x", [2]), to=FLOAT)
    if sensor.swap_bytes:
        values = _rotated(n, values, 8)
    if sensor.unit == "sunrgbd":
        values = n.Min(_rotated(n, values, 3), float(SUNRGBD_REACH_MM))
    present = n.And(n.Greater(values, float(NO_DATA_BELOW)), n.Less(values, NO_DATA_ABOVE))
    for no_return in NO_RETURNS if sensor.unit else ():
        distance = n.Abs(n.Sub(values, float(no_return)))
        present = n.And(present, n.GreaterOrEqual(distance, NO_RETURN_TOLERANCE))
    if sensor.zero_is_missing:
        nonzero = n.Greater(values if sensor.kind == "depth" else n.Abs(values), 0.0)
        present = n.And(present, nonzero)
    return n.Mul(values, float(millimetres(sensor.unit))), present


def _rotated(n: Nodes, values: str, bits: int) -> str:
    """16 bits, to the right."""
    low_bits = n.Mod(values, 2.0**bits, fmod=1)
    return n.Add(n.Floor(n.Div(values, 2.0**bits)), n.Mul(low_bits, 2.0 ** (16 - bits)))


def _resize(n: Nodes, image: str, size: str) -> str:
    """(H, W, C) as OpenCV resizes it, which ONNX's own Resize cannot: it has no mean over areas.

    Each pixel is the mean over a box. That is as wide as the step if the image shrinks, and one
    pixel wide otherwise, which is linear interpolation. Many means are a whole number and a half,
    and a ViT notices how they are rounded. So the weights are worked out in double precision, and
    applied in single precision along the rows first, as OpenCV does.
    """
    zero, half, one = (n.Constant(value=_double(value)) for value in (0, 0.5, 1))
    own, size = (n.Cast(pair, to=TensorProto.DOUBLE) for pair in (_size(n, image), size))
    steps = n.Div(own, size)
    boxes = n.Where(n.GreaterOrEqual(n.ReduceMin(steps), one), steps, one)
    for axis in (1, 0):
        length, wanted, step, box = (n.Gather(pair, axis) for pair in (own, size, steps, boxes))
        centres = n.Mul(n.Add(n.Range(zero, wanted, one), half), step)
        starts = n.Sub(centres, n.Mul(box, half))
        ends = n.Add(starts, box)
        reach = n.ReduceMax(n.Sub(n.Ceil(ends), n.Floor(starts)), keepdims=0)
        taps = n.Add(n.Unsqueeze(n.Range(zero, reach, one), [1]), n.Floor(starts))
        overlaps = n.Max(n.Sub(n.Min(n.Add(taps, one), ends), n.Max(taps, starts)), zero)
        weights = n.Cast(n.Div(overlaps, box), to=FLOAT)
        places = n.Cast(n.Clip(taps, zero, n.Sub(length, one)), to=INTEGER)
        rows = n.Gather(n.Transpose(image, perm=[1, 0, 2]), places)
        image = n.ReduceSum(n.Mul(rows, n.Unsqueeze(weights, [2, 3])), [0], keepdims=0)
    return image


def _places(n: Nodes, sensor: Sensor, rgb_size: str) -> str:
    """(1, H, W, 2): for each pixel of the RGB image, its x and y in the second."""
    homography = np.array(sensor.homography)
    if sensor.lenses and sensor.homography_sizes:
        height, width = sensor.homography_sizes[0]
        coarse = sensor.lenses.grid(homography, (height, width)).transpose(2, 0, 1)[None]
        shape = [1, 2, height, width]
        linear = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
        return n.Transpose(n.Resize(coarse, "", "", shape, **linear), perm=[0, 2, 3, 1])
    rows, columns = (n.Range(0.0, n.Gather(rgb_size, axis), 1.0) for axis in (0, 1))
    by_column, by_row, offset = np.linalg.inv(homography).T
    places = n.Add(
        n.Mul(n.Unsqueeze(columns, [0, 1, 3]), by_column),
        n.Add(n.Mul(n.Unsqueeze(rows, [0, 2, 3]), by_row), offset),
    )
    return n.Div(n.Slice(places, [0], [2], [3]), n.Slice(places, [2], [3], [3]))


def _sample(n: Nodes, image: str, grid: str) -> str:
    sampled = n.GridSample(n.Unsqueeze(n.Transpose(image, perm=[2, 0, 1]), [0]), grid)
    return n.Transpose(n.Squeeze(sampled, [0]), perm=[1, 2, 0])


def _size(n: Nodes, image: str) -> str:
    return n.Cast(n.Shape(image, end=2), to=FLOAT)


def _double(value: float) -> TensorProto:
    return TensorProto(data_type=TensorProto.DOUBLE, double_data=[value])
