"""Adam with gradient clipping, decoupled weight decay and a cosine schedule."""

import math

import numpy as np

from potentia.golden.network import Network
from potentia.golden.types import Array

MOMENTUM, SMOOTHING = 0.9, 0.999
WARM_UP = 0.05
GRADIENT_LIMIT = 1.0


class Adam:
    """Updates a network in place. Without a number of `updates`, the rate stays constant."""

    def __init__(self, network: Network, updates: int | None, rate: float, decay: float) -> None:
        self._network, self._updates, self._rate = network, updates, rate
        self._done = 0
        self._mean = np.zeros_like(network.free_values())
        self._square = np.zeros_like(self._mean)
        self._decay = (decay * network.free_weights()).astype(self._mean.dtype)

    def update(self, gradient: Array) -> None:
        # Over a long sequence a gradient can overflow, and then it has no direction to follow.
        if not np.abs(gradient).max() < 1e15:
            return
        gradient = self._network.free_gradient(gradient)
        gradient *= GRADIENT_LIMIT / max(float(np.linalg.norm(gradient)), GRADIENT_LIMIT)
        rate = self._rate
        if self._updates:
            rate *= (1 + math.cos(math.pi * self._done / self._updates)) / 2
            rate *= min((self._done + 1) / (WARM_UP * self._updates), 1)
        self._done += 1
        self._mean += (1 - MOMENTUM) * (gradient - self._mean)
        self._square += (1 - SMOOTHING) * (gradient * gradient - self._square)
        spread = np.sqrt(self._square / (1 - SMOOTHING**self._done)) + 1e-8
        direction = self._mean / (1 - MOMENTUM**self._done) / spread
        self._network.move(-rate * (direction + self._decay * self._network.free_values()))
