"""A graph with real parameters, and the free values behind them that training moves."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from potentia.golden.graph import Graph, WeightedSum
from potentia.golden.types import Array


@dataclass(frozen=True, eq=False)
class LearnedDelays:
    """Connections with a real-valued delay each, spread over the two nearest taps of a sum."""

    group: int
    """A weighted sum that reads one source at the delays 0 to `longest`."""
    longest: int
    connections: Array
    """`[weights or delays, neuron, source value, connection]`."""

    def _shares(self) -> tuple[Array, Array]:
        """Each connection's share of each tap, and its derivative by the delay."""
        delays = self.connections[1][..., None].clip(0, self.longest)
        below, taps = np.minimum(np.floor(delays), self.longest - 1), np.arange(self.longest + 1)
        slopes = 1.0 * (taps == below + 1) - (taps == below)
        return (taps == below) + slopes * (delays - below), slopes

    def matrix(self) -> Array:
        weights = np.einsum("ijk,ijkt->itj", self.connections[0], self._shares()[0])
        return np.asarray(weights.reshape(len(weights), -1))

    def gradient(self, by_matrix: Array) -> Array:
        by_tap = by_matrix.reshape(len(by_matrix), self.longest + 1, -1)
        by_weight, by_delay = (np.einsum("itj,ijkt->ijk", by_tap, each) for each in self._shares())
        return np.stack([by_weight, by_delay * self.connections[0]])


@dataclass(frozen=True, eq=False)
class Network:
    """Training changes the `trainable` parameters, and those that follow from `delays`."""

    graph: Graph
    parameters: Array
    trainable: Array
    delays: tuple[LearnedDelays, ...] = ()

    def with_parameters(self, parameters: Array) -> "Network":
        return dataclasses.replace(self, parameters=parameters)

    def copy(self, real: type | None = None) -> "Network":
        dtype = real or self.parameters.dtype
        delays = (
            dataclasses.replace(each, connections=each.connections.astype(dtype))
            for each in self.delays
        )
        return Network(self.graph, self.parameters.astype(dtype), self.trainable, tuple(delays))

    def free_values(self) -> Array:
        """The parameters, followed by the weights and delays of delayed connections."""
        return np.concatenate(
            [self.parameters, *(each.connections.ravel() for each in self.delays)]
        )

    def free_gradient(self, gradient: Array) -> Array:
        """A gradient by the parameters as one by the free values."""
        behind = (
            each.gradient(self.graph.parameters_of(each.group, gradient)) for each in self.delays
        )
        parts = [gradient * self.trainable, *(each.ravel() for each in behind)]
        return np.concatenate(parts, dtype=gradient.dtype)

    def free_weights(self) -> Array:
        """Which free values are weights, as opposed to biases, gains and delays."""
        weights = np.zeros_like(self.trainable)
        for number in self.graph.numbers(WeightedSum):
            self.graph.parameters_of(number, weights)[:] = True
        behind = (np.repeat([True, False], each.connections[0].size) for each in self.delays)
        return np.concatenate([weights & self.trainable, *behind])

    def move(self, change: Array) -> None:
        """Add `change` to the free values, in place."""
        start = len(self.parameters)
        self.parameters[:] += change[:start]
        for each in self.delays:
            connections, stop = each.connections, start + each.connections.size
            connections += change[start:stop].reshape(connections.shape)
            connections[1].clip(0, each.longest, out=connections[1])
            self.graph.parameters_of(each.group, self.parameters)[:] = each.matrix()
            start = stop
