"""Operations written from their definitions, in NumPy, to check the networks against."""

import math

import numpy as np


def array(tensor):
    return tensor.detach().double().numpy()


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def softmax(values):
    exponentials = np.exp(values - values.max())
    return exponentials / exponentials.sum()


def convolve_3x3(image, weight):
    """(C, H, W) and (O, C, 3, 3) to (O, H, W), with zeros outside."""
    padded = np.pad(image, ((0, 0), (1, 1), (1, 1)))
    result = np.zeros((len(weight), *image.shape[1:]))
    for row, column in np.ndindex(image.shape[1:]):
        result[:, row, column] = (weight * padded[:, row : row + 3, column : column + 3]).sum(
            (1, 2, 3)
        )
    return result


def sample(image, y, x):
    """Bilinear reading of (C, H, W) at a point, with zeros outside."""
    value = np.zeros(len(image))
    for row in (math.floor(y), math.floor(y) + 1):
        for column in (math.floor(x), math.floor(x) + 1):
            if 0 <= row < image.shape[1] and 0 <= column < image.shape[2]:
                value += (1 - abs(y - row)) * (1 - abs(x - column)) * image[:, row, column]
    return value


def enlarge(image, size):
    """Bilinear resizing of (C, h, w), with pixel centres at the halves."""
    result = np.zeros((len(image), *size))
    for row, column in np.ndindex(tuple(size)):
        y = np.clip((row + 0.5) * image.shape[1] / size[0] - 0.5, 0, image.shape[1] - 1)
        x = np.clip((column + 0.5) * image.shape[2] / size[1] - 0.5, 0, image.shape[2] - 1)
        result[:, row, column] = sample(image, y, x)
    return result
