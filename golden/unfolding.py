"""Running a real-valued network over whole sequences, and backpropagation through time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from potentia.golden.network import Network
from potentia.golden.tape import Tape, Workspace
from potentia.golden.types import Array

TAPE_VALUES = 2**25
"""Long sequences run in narrower batches, to keep a tape to about this size."""


def side_by_side(sequences: Sequence[Array], steps: int, padding: float = 0) -> Array:
    """`[step, channel, sequence]`."""
    stacked = np.full((steps, sequences[0].shape[1], len(sequences)), padding, sequences[0].dtype)
    for lane, sequence in enumerate(sequences):
        stacked[: len(sequence), :, lane] = sequence
    return stacked


@dataclass(frozen=True)
class Batch:
    """`inputs[step, channel, sequence]`, and targets laid out alike in which NaN means none."""

    inputs: Array
    lengths: Array
    targets: Array | None = None

    @classmethod
    def of(
        cls, sequences: Sequence[Array], targets: Sequence[Array] | None = None, *, settle: int = 0
    ) -> "Batch":
        lengths = np.array([len(sequence) + settle for sequence in sequences])
        stacked = None if targets is None else side_by_side(targets, lengths.max(), np.nan)
        return cls(side_by_side(sequences, lengths.max()), lengths, stacked)


class Unfolding:
    """One pass over a batch. `outputs` is valid wherever the batch has targets, or everywhere."""

    def __init__(
        self,
        network: Network,
        batch: Batch,
        *,
        grid: Array | None = None,
        forcing: bool = False,
        seeds: Iterable[int] | None = None,
        workspace: Workspace | None = None,
    ) -> None:
        steps, self._lengths = len(batch.inputs), batch.lengths
        self.tape = Tape(
            network,
            len(batch.lengths),
            steps,
            grid=grid,
            forcing=forcing,
            seeds=seeds,
            workspace=workspace,
        )
        self._wanted = np.ones(steps, bool)
        if batch.targets is not None:
            self._wanted[:] = ~np.isnan(batch.targets).reshape(steps, -1).all(axis=1)
        self.outputs = self.tape.advance(batch.inputs, batch.targets, self._wanted)
        graph = self.tape.graph
        for sweep in range(1, graph.sweeps):
            self._reverse(self.tape.values)
            self.tape.forward(0, self._wanted, sweep)
            self.outputs = self.tape.values[:steps, graph.rows(graph.output)].copy()
        if graph.ends_backwards:
            self._reverse(self.outputs)

    def _reverse(self, values: Array) -> None:
        """Turn each sequence round within its own length, so that every sweep runs forwards."""
        for lane, length in enumerate(self._lengths):
            values[:length, :, lane] = values[:length, :, lane][::-1]

    def gradient(self, output_errors: Array) -> Array:
        """The gradient of a loss whose derivative by `outputs` is `output_errors`. Call it once."""
        graph, errors = self.tape.graph, self.tape.blank_errors()
        at_outputs = errors[: len(output_errors), graph.rows(graph.output)]
        at_outputs[:] = output_errors
        if graph.ends_backwards:
            self._reverse(at_outputs)
        gradient = self.tape.backward(errors, 0, self._wanted, graph.sweeps - 1)
        for sweep in reversed(range(graph.sweeps - 1)):
            self._reverse(self.tape.values)
            self._reverse(errors)
            gradient += self.tape.backward(errors, 0, self._wanted, sweep)
        return gradient


def _unfolded(
    network: Network, sequences: Sequence[Array]
) -> Iterator[tuple[Array, Batch, Unfolding]]:
    graph = network.graph
    order = np.argsort([-len(sequence) for sequence in sequences], kind="stable")
    while len(order):
        values = (len(sequences[order[0]]) + graph.settle) * graph.value_offsets[-1]
        chosen, order = np.split(order, [min(max(TAPE_VALUES // values, 1), 32)])
        batch = Batch.of([sequences[index] for index in chosen], settle=graph.settle)
        yield chosen, batch, Unfolding(network, batch)


def real_answers(network: Network, sequences: Sequence[Array]) -> Array:
    """The rows that the network's decision gives, in the order that the chip would give them."""
    graph, answers = network.graph, {}
    for chosen, batch, unfolding in _unfolded(network, sequences):
        for lane, (index, length) in enumerate(zip(chosen, batch.lengths, strict=True)):
            outputs = unfolding.outputs[:length, :, lane]
            answers[index] = graph.decision.answers(outputs, backwards=graph.ends_backwards)
    return np.concatenate([answers[index] for index in range(len(sequences))]).astype(float)


def group_peaks(network: Network, sequences: Sequence[Array]) -> Array:
    """The largest magnitude that each group reaches on `sequences`."""
    peaks = np.zeros(network.graph.value_offsets[-1])
    for _, batch, unfolding in _unfolded(network, sequences):
        for lane, length in enumerate(batch.lengths):
            peaks = np.maximum(peaks, np.abs(unfolding.tape.values[:length, :, lane]).max(axis=0))
    return np.maximum.reduceat(peaks, network.graph.value_offsets[:-1])
