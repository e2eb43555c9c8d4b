"""Real-time recurrent learning: gradients carried forwards, in memory that does not grow.

One step of backpropagation, started from each remembered value in a lane of its own, gives that
step's Jacobian. So the primitives need no rule beyond their derivative.
"""

import numpy as np

from potentia.golden.errors import InputError
from potentia.golden.graph import Graph, Mix, Neurons, Tap, WeightedSum, taps
from potentia.golden.losses import Loss
from potentia.golden.tape import Tape
from potentia.golden.types import Array

MAX_SENSITIVITIES = 2**27
ONE, ZERO = -1, -2
"""Stand for the row that a parameter multiplies: a bias, and the gain of an absent operand."""


class Rtrl:
    """Keeps the sensitivity of each remembered value to the parameters of its own subgroup.

    Subgroup `s` holds the `s`th slice of every group. One subgroup is exact RTRL; several are
    Zipser's variant, where a subgroup treats the others' past values as inputs. All weights learn,
    and an error reaches every subgroup through its own step, so none needs outputs of its own.
    `focused` gives each neuron a subgroup, and is Mozer's rule: exact, if no loop crosses neurons.
    """

    def __init__(
        self, tape: Tape, loss: Loss, subgroups: int = 1, *, focused: bool = False
    ) -> None:
        self._tape, self._loss, graph = tape, loss, tape.graph
        self._own_rows, self._factors = _parameter_places(graph)
        learning = _depends_on_parameters(graph)
        state = [
            (age, row)
            for number, delay in graph.remembered.items()
            if number in learning
            for age in range(delay)
            for row in range(*graph.value_offsets[number : number + 2])
        ]
        ages, rows = np.array(state, int).reshape(-1, 2).T
        sizes = [group.size for group in graph.groups]
        if focused:
            _require_focused(graph, learning)
        labels = np.concatenate(
            [np.arange(n) if focused else np.arange(n) * subgroups // n for n in sizes]
        )
        count = labels[rows].max(initial=0) + 1
        members, self._is_member = _padded(labels[rows], count)
        self._ages, self._rows = np.append(ages, 0)[members], np.append(rows, 0)[members]
        self._parameters, self._is_parameter = _padded(labels[self._own_rows], count)
        # Subgroups that cannot affect each other share their lanes.
        self._lanes = (
            np.broadcast_to(np.arange(members.shape[1]), members.shape) if focused else members
        )
        shape = (tape.values.shape[2], *members.shape, self._parameters.shape[1])
        if (needed := np.prod(shape, dtype=float)) > MAX_SENSITIVITIES:
            raise InputError(
                f"RTRL would keep {needed:,.0f} sensitivities, and the limit is "
                f"{MAX_SENSITIVITIES:,}; use fewer neurons, subgroups or BPTT"
            )
        self._sensitivities = np.zeros(shape, tape.values.dtype)

    def step(
        self, inputs: Array, targets: Array, *, final: bool = False
    ) -> tuple[Array, Array | None]:
        """Take `inputs[channel, sequence]`. Returns the outputs, and a gradient if one is due."""
        tape, now = self._tape, self._tape.time
        outputs = tape.advance(inputs[None], targets[None])
        output_errors = self._loss(outputs, targets[None])[0]
        slots, sequences = len(tape.values), tape.values.shape[2]
        before, wanted = (now - 1 - self._ages) % slots, np.ones(1, bool)

        gradient = None
        if output_errors.any():
            errors = np.zeros_like(tape.values)
            errors[now % slots, tape.graph.rows(tape.graph.output)] = output_errors
            gradient = tape.backward(errors, now, wanted)
            by_state = errors[before, self._rows].transpose(2, 0, 1)[:, :, None]
            through_state = (by_state @ self._sensitivities).sum(axis=0)[:, 0]
            gradient[self._parameters[self._is_parameter]] += through_state[self._is_parameter]

        lanes = self._lanes.max(initial=0) + 1
        errors = np.zeros((*tape.values.shape[:2], lanes, sequences), tape.values.dtype)
        errors[(now - self._ages) % slots, self._rows, self._lanes] += self._is_member[..., None]
        widened = np.tile(tape.values, lanes)
        tape.backward(errors.reshape(widened.shape), now, wanted, values=widened)
        errors = errors.transpose(3, 0, 1, 2)
        jacobian = errors[:, before[:, None], self._rows[:, None], self._lanes[:, :, None]]
        delays, rows = self._factors[:, self._parameters]
        factors = np.where(
            rows < 0, rows == ONE, tape.values.transpose(2, 0, 1)[:, (now - delays) % slots, rows]
        )
        direct = errors[:, now % slots][
            :, self._own_rows[self._parameters][:, None], self._lanes[:, :, None]
        ]
        self._sensitivities = jacobian @ self._sensitivities + direct * factors[:, :, None]
        self._sensitivities *= self._is_member[:, :, None]
        return outputs[0], gradient


def _padded(labels: Array, count: int) -> tuple[Array, Array]:
    """The indices that bear each label, as rows padded with -1, and which entries are real."""
    table = np.full((count, np.bincount(labels, minlength=count)[:count].max()), -1)
    for label, row in enumerate(table):
        members = np.flatnonzero(labels == label)
        row[: len(members)] = members
    return table, table >= 0


def _parameter_places(graph: Graph) -> tuple[Array, Array]:
    """Each parameter's row, and the delay and row of the value it multiplies."""
    places = np.zeros((3, graph.parameter_count), int)

    def read(tap: Tap) -> Array:
        return np.stack([np.full(graph.size(tap), tap.delay), np.r_[graph.rows(tap.group)]])

    for number, group in enumerate(graph.groups):
        own, delay, row = (graph.parameters_of(number, each) for each in places)
        if isinstance(group, WeightedSum):
            own.T[:] = np.r_[graph.rows(number)]
            delay[:], row[:] = np.hstack([read(tap) for tap in group.sources])
        elif isinstance(group, Neurons):
            own[:], row[0], row[1] = np.r_[graph.rows(number)], ONE, ZERO
            if group.operand:
                delay[1], row[1] = read(group.operand)
    return places[0], places[1:]


def _depends_on_parameters(graph: Graph) -> set[int]:
    return {
        number
        for number, group in enumerate(graph.groups)
        if taps(group) or isinstance(group, Neurons)
    }


def _require_focused(graph: Graph, learning: set[int]) -> None:
    """Whatever feeds a remembered value must keep to its own neuron, or come from the input."""
    feeding, seen = [number for number in graph.remembered if number in learning], set()
    while feeding:
        seen.add(number := feeding.pop())
        group = graph.groups[number]
        read = {tap.group for tap in taps(group)} & learning
        if read and (isinstance(group, WeightedSum) or (isinstance(group, Mix) and group.outer)):
            raise InputError(
                "focused backpropagation needs context neurons that read only the input and "
                f"themselves, and group {number} mixes other neurons into them"
            )
        feeding += read - seen
