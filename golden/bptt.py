"""Running a real-valued network over a batch, and backpropagation through time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from potentia.golden import real_rules
from potentia.golden.graph import Network
from potentia.golden.plan import plan
from potentia.golden.types import Array


@dataclass(frozen=True)
class Batch:
    """Sequences side by side as `inputs[step, channel, sequence]`, padded at their ends."""

    inputs: Array
    lengths: Array

    @classmethod
    def of(cls, sequences: Sequence[Array]) -> "Batch":
        lengths = np.array([len(sequence) for sequence in sequences])
        inputs = np.zeros((lengths.max(), sequences[0].shape[1], len(lengths)), sequences[0].dtype)
        for lane, sequence in enumerate(sequences):
            inputs[: len(sequence), :, lane] = sequence
        return cls(inputs, lengths)


class Unfolding:
    """One forward pass. With `keep`, it holds every step and can give a gradient.

    `grid` gives, for each value, the spacing that weighted sums round it to; 0 leaves it exact.
    """

    def __init__(
        self, network: Network, batch: Batch, *, grid: Array | None = None, keep: bool = True
    ) -> None:
        self._graph, self._lengths = network.graph, batch.lengths
        real = network.parameters.dtype
        rows, lanes = self._graph.value_offsets[-1], len(batch.lengths)
        grid = np.zeros(rows, real) if grid is None else grid.astype(real)
        self._rules = (*plan(self._graph), network.parameters, grid)
        slots = self._graph.history + (len(batch.inputs) if keep else 1)
        self.tape = np.zeros((slots, rows, lanes), real)
        final = np.zeros((lanes, rows), real)
        inputs = np.ascontiguousarray(batch.inputs, real)
        real_rules.forward(*self._rules, inputs, batch.lengths, self.tape, final)
        self.outputs = self._graph.values_of(self._graph.output, final)

    def gradient(self, output_errors: Array) -> Array:
        """The gradient of a loss whose derivative by `outputs` is `output_errors`."""
        errors = np.zeros((self._graph.history + 1, *self.tape.shape[1:]), self.tape.dtype)
        output = self._graph.value_offsets[self._graph.output]
        output_errors = np.ascontiguousarray(output_errors, self.tape.dtype)
        return real_rules.backward(
            *self._rules, self._lengths, self.tape, errors, output, output_errors
        )


def _similar_lengths(sequences: Sequence[Array], size: int = 32) -> Iterator[tuple[Array, Batch]]:
    order = np.argsort([len(sequence) for sequence in sequences], kind="stable")
    for start in range(0, len(order), size):
        chosen = order[start : start + size]
        yield chosen, Batch.of([sequences[index] for index in chosen])


def real_outputs(network: Network, sequences: Sequence[Array]) -> Array:
    """The network's output for each sequence."""
    outputs = np.empty((len(sequences), network.graph.outputs))
    for chosen, batch in _similar_lengths(sequences):
        outputs[chosen] = Unfolding(network, batch, keep=False).outputs
    return outputs


def group_peaks(network: Network, sequences: Sequence[Array]) -> Array:
    """The largest magnitude that each group reaches on `sequences`."""
    peaks = np.zeros(network.graph.value_offsets[-1])
    for _, batch in _similar_lengths(sequences):
        tape = Unfolding(network, batch).tape
        for lane, length in enumerate(batch.lengths):
            peaks = np.maximum(peaks, np.abs(tape[:length, :, lane]).max(axis=0))
    return np.maximum.reduceat(peaks, network.graph.value_offsets[:-1])
