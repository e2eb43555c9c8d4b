"""What one potentiated neuron does when it is left alone. docs/dynamics.md gives the theory."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from potentia.golden import fixed
from potentia.golden.activations import ACTIVATIONS, Activation, Curve, Function
from potentia.golden.builder import Builder
from potentia.golden.errors import InputError
from potentia.golden.integer import IntegerNetwork
from potentia.golden.quantizer import Quantizer
from potentia.golden.types import Array

SAME = 1e-7
"""Real states this close count as one."""
NEAR = 64
"""In codes, the chip's steps of state. From this distance up, its map looks smooth."""
REACH = 2**fixed.UNIT_POINT + 4 * NEAR
"""The largest code of a state. It is a little past full scale, as a fitted table may be."""
CHORD, APART = 8 * NEAR, 16 * NEAR
"""In codes: half the chord that gives the chip's slope, and a gap too wide to be rounding."""
SETTLING_STEPS = 5_000


@dataclass(frozen=True)
class FixedPoint:
    state: float
    slope: float
    width: float = 0.0
    """The extent of the run of states that stand still with it, as rounding makes them do."""

    @property
    def stable(self) -> bool:
        return abs(self.slope) < 1


@dataclass(frozen=True)
class Cycle:
    states: tuple[float, ...]
    """In the order visited, from the lowest."""
    multiplier: float
    """What one lap multiplies a small disturbance by."""

    @property
    def period(self) -> int:
        return len(self.states)

    @property
    def stable(self) -> bool:
        return abs(self.multiplier) < 1


@dataclass(frozen=True, eq=False)
class Hysteresis:
    """The mean state at each bias, as the bias slowly rises and as it falls again."""

    biases: Array
    rising: Array
    falling: Array
    bands: list[tuple[float, float]]
    """The first and last bias of each stretch where the two sweeps keep apart."""


@dataclass(frozen=True, eq=False)
class Bifurcation:
    over: str
    values: Array
    states: Array
    """`[value, step, start]`: where orbits from evenly spread starts go on to."""
    fixed_points: list[list[FixedPoint]]


@dataclass(frozen=True)
class Neuron:
    """`h' = keep * h + (1 - keep) * activation(bias + p * h)`.

    A constant input adds to `bias` and holds a gate at some `keep`, so this covers every form.
    """

    p: float
    bias: float = 0.0
    activation: Function | Callable[[float], Any] = "tanh"
    keep: float = 0.0
    bits: int | None = None
    """The chip's word width, or `None` for floating point."""
    weight: float = 0.0
    """The neuron's largest input weight. On the chip it shares a scale with `p` and `bias`."""
    unit: str = "lut"

    def __post_init__(self) -> None:
        if not np.isfinite([self.p, self.bias, self.weight]).all():
            raise InputError("a neuron's p, bias and weight must be finite")
        if not 0 <= self.keep < 1:
            raise InputError(f"keep is at least 0 and below 1, not {self.keep}")
        if self.bits is not None:
            fixed.arithmetic(self.bits, self.unit)
        elif self.unit != "lut":
            raise InputError("an activation unit belongs to the chip; give its bits too")
        if callable(self.activation):
            # Sampled once here, a function is shared by every neuron of a sweep.
            object.__setattr__(self, "activation", Curve.of(self.activation))
        if isinstance(self.activation, str) and self.activation not in ACTIVATIONS:
            known = ", ".join(ACTIVATIONS)
            raise InputError(f"unknown activation {self.activation!r}; choose from {known}")

    @cached_property
    def peak(self) -> float:
        """The magnitude that the activation, and so the state, stays within: at least 1."""
        curve = self._activation
        return max(float(np.abs(curve.values).max()), 1.0) if isinstance(curve, Curve) else 1.0

    def step(self, states: ArrayLike) -> Array:
        """The state that follows each of `states`. The chip first rounds them to its own."""
        return self.orbit(states, 1)[0]  # type: ignore[no-any-return]

    def orbit(self, start: ArrayLike, steps: int) -> Array:
        """The `steps` states that follow `start`, which may be an array of starts."""
        state = self._checked(start)
        if steps < 1:
            raise InputError(f"an orbit has at least one step, not {steps}")
        visited = np.empty((steps, *state.shape))
        for step in range(steps):
            visited[step] = state = self._map(state)
        return visited

    def slope(self, states: ArrayLike) -> Array:
        """The derivative of `step`. The chip's map is a staircase, so there it is a chord's."""
        if self.keep:
            # A slow neuron moves by too few codes for a chord of its own map to tell.
            return self.keep + (1 - self.keep) * self._plain.slope(states)
        middle, half = self._checked(states), CHORD * self._code if self.bits else SAME
        low, high = (np.clip(middle + side, *self._states[[0, -1]]) for side in (-half, half))
        return np.asarray((self._map(high) - self._map(low)) / (high - low))

    def fixed_points(self) -> list[FixedPoint]:
        """In rising order. The chip's are where its map meets or crosses the diagonal."""
        crossings, points = self._returning(1), []
        for run in _runs(crossings, self._code * (NEAR if self.bits else 1)):
            drift = np.abs(self._map(run) - run)
            stillest = run[drift == drift.min()]
            state = float(stillest[len(stillest) // 2])
            points.append(FixedPoint(state, float(self.slope(state)), float(np.ptp(run))))
        return points

    def cycles(self, longest: int = 8) -> list[Cycle]:
        """The cycles of 2 to `longest` steps, stable or not. The chip's are exact and complete."""
        found = []
        for period in range(2, longest + 1):
            starts = self._returning(period)
            laps = self.orbit(starts, period)
            closed = np.abs(laps[-1] - starts) <= SAME
            # Each cycle is listed once, from its lowest state, and only under its least period.
            for lap in laps.T[closed & (laps[:-1] > starts + 100 * SAME).all(axis=0)]:
                found.append(Cycle(tuple(np.roll(lap, 1).tolist()), float(self.slope(lap).prod())))
        return found

    def period(self, start: float = 0.0, *, tolerance: float = SAME) -> int | None:
        """The period that the orbit from `start` ends in, or `None` if it does not settle.

        States within `tolerance` count as equal, which hides the chip's flicker in its last bits.
        """
        lap, closed = self._settled(start)
        states = np.tile(lap, 2) if closed else lap
        for period in range(1, len(states) // 2 + 1):
            if np.abs(states[period:] - states[:-period]).max() <= tolerance:
                return period
        return None

    def hysteresis(self, biases: ArrayLike) -> Hysteresis:
        """Raise the bias through `biases` and lower it again, letting the neuron settle at each."""
        rising = np.sort(_swept(biases))
        state, summaries = -self.peak, []
        for bias in [*rising, *rising[::-1]]:
            lap, _ = replace(self, bias=bias)._settled(state)
            state = lap[-1]
            summaries.append((lap.min(), lap.mean(), lap.max()))
        up, down = np.split(np.array(summaries), 2)
        (up_low, up_mean, up_high), (down_low, down_mean, down_high) = up.T, down[::-1].T
        # Comparing ranges keeps two phases of one oscillation from passing for two states.
        gaps = np.maximum(up_low - down_high, down_low - up_high)
        apart = np.flatnonzero(gaps > APART * self._code)
        bands = [(float(rising[run[0]]), float(rising[run[-1]])) for run in _runs(apart, 1)]
        return Hysteresis(rising, up_mean, down_mean, bands)

    def bifurcation(
        self, over: str, values: ArrayLike, *, starts: int = 8, settle: int = 400, kept: int = 32
    ) -> Bifurcation:
        """For each value of `p` or `bias`, `kept` steps of each orbit after `settle` steps."""
        if over not in ("p", "bias"):
            raise InputError(f"a bifurcation diagram is over p or bias, not {over!r}")
        if starts < 1 or kept < 1 or settle < 0:
            raise InputError("a bifurcation diagram needs a start, and a step to keep")
        swept, states, points = _swept(values), [], []
        spread = np.linspace(-self.peak, self.peak, starts)
        for value in swept:
            neuron = replace(self, **{over: value})
            states.append(neuron.orbit(spread, settle + kept)[settle:])
            points.append(neuron.fixed_points())
        return Bifurcation(over, swept, np.array(states), points)

    def _settled(self, start: float) -> tuple[Array, bool]:
        """One lap and `True` as soon as a state repeats, or else the last states and `False`."""
        state, visited = float(self._checked(start)), dict[float, int]()
        # The chip has so few states that one of them must repeat.
        limit = 2 * REACH + 2 if self.bits else math.ceil(SETTLING_STEPS / (1 - self.keep))
        for step in range(limit):
            state = float(self._map(np.asarray(state)))
            if state in visited:
                return np.array(list(visited)[visited[state] :]), True
            visited[state] = step
        return np.array(list(visited)[-SETTLING_STEPS // 10 :]), False

    def _returning(self, steps: int) -> Array:
        """The states that `steps` steps bring back, or on the chip very nearly so."""

        def drift(states: Array) -> Array:
            moved = states
            for _ in range(steps):
                moved = self._map(moved)
            return np.asarray(moved - states)

        signs = np.sign(drift(self._states))
        before = np.flatnonzero(signs[:-1] * signs[1:] < 0)
        low, high = self._states[before], self._states[before + 1]
        for _ in range(0 if self.bits else 40):
            middle = (low + high) / 2
            beyond = np.sign(drift(middle)) == signs[before]
            low, high = np.where(beyond, middle, low), np.where(beyond, high, middle)
        nearest = np.where(np.abs(drift(low)) <= np.abs(drift(high)), low, high)
        # A jump in the activation changes the sign too, without coming near zero.
        slack = (APART * (1 - self.keep) + 1) * self._code if self.bits else SAME
        real = np.abs(drift(nearest)) <= slack
        return np.union1d(self._states[signs == 0], nearest[real])

    @cached_property
    def _plain(self) -> "Neuron":
        return replace(self, keep=0.0)

    @cached_property
    def _activation(self) -> Activation | Curve:
        chosen = self.activation
        return chosen if isinstance(chosen, Curve) else ACTIVATIONS[str(chosen)]

    @cached_property
    def _code(self) -> float:
        """The spacing of the chip's states, and of the grid on which real ones are searched."""
        if self.bits and isinstance(self.activation, Curve):
            # A tall or steep function costs its neuron bits, and only the quantizer knows how many.
            integer = self._on_chip(2.0**-fixed.UNIT_POINT)
            return 2.0**-integer.answer_point
        return self.peak * 2.0**-fixed.UNIT_POINT

    @cached_property
    def _states(self) -> Array:
        return np.arange(-REACH, REACH + 1) * self._code

    @cached_property
    def _map(self) -> Callable[[Array], Array]:
        keep, function, code = self.keep, self._activation.function, self._code
        if not self.bits:
            return lambda states: keep * states + (1 - keep) * function(self.bias + self.p * states)
        silence = np.zeros((REACH + 1, 1), f"int{self.bits}")
        up, down = self._on_chip(code).results([silence])[:, :2].T * code
        successors = np.concatenate([down[:0:-1], up])
        return lambda states: successors[np.rint(states / code).astype(int) + REACH]

    def _on_chip(self, code: float) -> IntegerNetwork:
        """Two copies of the neuron, which at step `t` follow the states `t` and `-t` codes.

        Samples are too coarse to name every state, so counters stand in for it.
        """
        builder = Builder(1)
        state = builder.state(2)
        counters = builder.update(state, builder.neurons(operand=state, bias=[code, -code]))
        net = builder.fixed_sum([builder.input], np.full((2, 1), self.weight))
        value = builder.neurons(self.activation, net, bias=self.bias, operand=state, gain=self.p)
        peaks = {counters.group: code * 2**fixed.UNIT_POINT, value.group: self.peak}
        if self.keep:
            gate = np.full(2, math.log(self.keep / (1 - self.keep)))
            value = builder.blend(state, value, builder.neurons("release", bias=gate))
        network = builder.network(value, "every")
        every_peak = np.array([peaks.get(number, 1) for number in range(len(network.graph.groups))])
        formats = fixed.arithmetic(self.bits or 0, self.unit)
        return Quantizer(network.graph, every_peak, formats).integer(network)

    def _checked(self, states: ArrayLike) -> Array:
        checked = np.asarray(states, float)
        if not (np.abs(checked) <= self._states[-1]).all():
            raise InputError(f"this neuron's state lies between -{self.peak:g} and {self.peak:g}")
        return checked


def _swept(values: ArrayLike) -> Array:
    swept = np.asarray(values, float)
    if swept.ndim != 1 or not len(swept):
        raise InputError("a sweep needs a list of one value or more")
    return swept


def _runs(rising: Array, gap: float) -> list[Array]:
    """`rising`, cut wherever it jumps by more than `gap`."""
    return np.split(rising, np.flatnonzero(np.diff(rising) > gap) + 1) if len(rising) else []
