"""Gauss and Legendre's rule, with the same bits on every machine."""

import functools
import math

import numpy as np

_NEWTON_STEPS = 5


@functools.lru_cache(maxsize=8)
def legendre_rule(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes in (-1, 1), in rising order, and their weights."""
    angles = math.pi * (np.arange(count) - (count - 1) / 2) / (count + 0.5)
    nodes = np.zeros(count)
    for k in range(12, -1, -1):  # The sines of those angles are near the nodes.
        nodes = nodes * -np.square(angles) + angles / math.factorial(2 * k + 1)
    for _ in range(_NEWTON_STEPS):
        before, value = np.ones(count), nodes
        for n in range(1, count):
            before, value = value, ((2 * n + 1) * nodes * value - n * before) / (n + 1)
        slope = count * (before - nodes * value) / ((1 - nodes) * (1 + nodes))
        nodes = nodes - value / slope
    return nodes, 2 / ((1 - nodes) * (1 + nodes) * np.square(slope))
