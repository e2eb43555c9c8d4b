"""Adam with gradient clipping, decoupled weight decay and a cosine schedule."""

import math

import numpy as np

from potentia.golden.graph import Network, WeightedSum
from potentia.golden.types import Array

MOMENTUM, SMOOTHING = 0.9, 0.999
WARM_UP = 0.05
GRADIENT_LIMIT = 1.0


class Adam:
    """Updates a network's parameters in place, `updates` times. Only matrices decay."""

    def __init__(self, network: Network, updates: int, rate: float, decay: float) -> None:
        self._network, self._updates, self._rate = network, updates, rate
        self._done = 0
        self._mean = np.zeros_like(network.parameters)
        self._square = np.zeros_like(network.parameters)
        self._decay = np.zeros_like(network.parameters)
        for number, group in enumerate(network.graph.groups):
            if isinstance(group, WeightedSum):
                network.graph.parameters_of(number, self._decay)[:] = decay
        self._decay *= network.trainable

    def update(self, gradient: Array) -> None:
        gradient = gradient * self._network.trainable
        gradient *= GRADIENT_LIMIT / max(float(np.linalg.norm(gradient)), GRADIENT_LIMIT)
        cosine = (1 + math.cos(math.pi * self._done / self._updates)) / 2
        self._done += 1
        rate = self._rate * cosine * min(self._done / (WARM_UP * self._updates), 1)
        self._mean += (1 - MOMENTUM) * (gradient - self._mean)
        self._square += (1 - SMOOTHING) * (gradient * gradient - self._square)
        spread = np.sqrt(self._square / (1 - SMOOTHING**self._done)) + 1e-8
        parameters = self._network.parameters
        parameters -= rate * (
            self._mean / (1 - MOMENTUM**self._done) / spread + self._decay * parameters
        )
