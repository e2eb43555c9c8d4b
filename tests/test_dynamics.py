"""One neuron's dynamics, against closed forms and against the recurrent cell itself."""

import dataclasses
import math

import numpy as np
import pytest
from scipy.optimize import brentq

import potentia
from potentia import Neuron
from potentia.golden import cells
from potentia.golden.activations import Curve
from potentia.golden.graph import Neurons, WeightedSum

both_arithmetics = pytest.mark.parametrize(("bits", "error"), [(None, 1e-6), (8, 4e-3), (16, 5e-4)])


# With no bias this is 1 - (p * h)**2: the quadratic map, whose parameter is p**2.
PARABOLA = Curve.of(lambda net: 1 - net**2, math.sqrt(2))


def tanh_band(p):
    return math.sqrt(p * (p - 1)) - math.acosh(math.sqrt(p))


@both_arithmetics
@pytest.mark.parametrize("keep", [0, 0.75])
@pytest.mark.parametrize("state", [0.7, 0.9])
def test_tanh_above_threshold_has_two_stable_states(state, keep, bits, error):
    p = math.atanh(state) / state
    points = Neuron(p, keep=keep, bits=bits).fixed_points()
    slopes = keep + (1 - keep) * p * (1 - np.array([state, 0, state]) ** 2)
    assert [point.state for point in points] == pytest.approx([-state, 0, state], abs=error)
    assert [point.slope for point in points] == pytest.approx(slopes, abs=10 * error)
    assert [point.stable for point in points] == [True, False, True]


@pytest.mark.parametrize("bits", [None, 8, 16])
@pytest.mark.parametrize(("activation", "threshold"), [("tanh", 1), ("sine", 1), ("logistic", 4)])
def test_threshold_is_one_over_the_greatest_slope(activation, threshold, bits):
    for p, wanted in (0.9 * threshold, [True]), (1.1 * threshold, [True, False, True]):
        neuron = Neuron(p, -p / 2 * (activation == "logistic"), activation, bits=bits)
        assert [point.stable for point in neuron.fixed_points()] == wanted


@both_arithmetics
def test_negative_potentiation_alternates_unless_the_neuron_leaks(bits, error):
    neuron = Neuron(-math.atanh(0.9) / 0.9, bits=bits)
    (point,), cycle = neuron.fixed_points(), neuron.cycles()[0]
    assert not point.stable and cycle.stable and neuron.period(0.3) == 2
    assert cycle.states == pytest.approx([-0.9, 0.9], abs=error)
    assert cycle.multiplier == pytest.approx((neuron.p * 0.19) ** 2, abs=10 * error)
    # The slope is keep + (1 - keep) * p, which passes -1 at this keep.
    edge = (neuron.p + 1) / (neuron.p - 1)
    for keep, period in (edge - 0.1, 2), (edge + 0.1, 1):
        assert dataclasses.replace(neuron, keep=keep).period(0.3, tolerance=error) == period


def test_monotone_activations_have_no_long_cycles():
    for p, bias in np.random.default_rng(0).uniform([-6, -2], [6, 2], (10, 2)):
        assert {cycle.period for cycle in Neuron(p, bias).cycles(5)} <= {2}


@both_arithmetics
def test_sine_has_a_cycle_of_three_through_its_crest(bits, error):
    p = brentq(lambda p: p * math.cos(p) + math.pi / 2, 2, 3)
    neuron = Neuron(p, math.pi / 2, "sine", bits=bits)
    cycle = min(neuron.cycles(3), key=lambda cycle: abs(cycle.multiplier))
    assert cycle.states == pytest.approx([math.cos(p), 0, 1], abs=error)
    assert cycle.stable and neuron.period(tolerance=error) == 3


def test_quadratic_map_doubles_its_period_where_theory_says():
    periods = {0.74: 1, 0.76: 2, 1.24: 2, 1.26: 4, 1.38: 8, 1.74: None, 1.755: 3, 1.9: None}
    assert {a: Neuron(math.sqrt(a), 0, PARABOLA).period(0.1) for a in periods} == periods
    (cycle,) = Neuron(math.sqrt(1.1), 0, PARABOLA).cycles()
    assert cycle.multiplier == pytest.approx(4 * (1 - 1.1), rel=0.01)


def test_full_quadratic_map_has_every_cycle_and_none_is_stable():
    cycles = Neuron(math.sqrt(2), 0, PARABOLA).cycles(6)
    assert np.bincount([cycle.period for cycle in cycles])[2:].tolist() == [1, 2, 3, 6, 9]
    for cycle in cycles:
        # The function is held as straight pieces, whose slopes err most near the crest.
        assert abs(cycle.multiplier) == pytest.approx(2**cycle.period, rel=0.02)


def test_chip_repeats_where_real_numbers_are_chaotic():
    assert Neuron(2.8, math.pi / 2, "sine").period() is None
    neuron = Neuron(2.8, math.pi / 2, "sine", bits=8)
    tail = neuron.orbit(0, 3000)[1000:]
    assert neuron.period() == len(set(tail)) > 1


def test_chip_lists_exactly_the_cycles_that_its_states_are_on():
    neuron = Neuron(-0.9, 0.1, bits=8)
    states = np.arange(-(2**14), 2**14 + 1) / 2**14
    orbits = neuron.orbit(states, 8)
    cyclic = states[(orbits[1:] == states).any(axis=0) & (orbits[0] != states)]
    assert len(cyclic)
    assert sorted(state for cycle in neuron.cycles() for state in cycle.states) == cyclic.tolist()


def test_slow_neuron_on_the_chip_stalls_in_a_dead_band():
    (point,) = Neuron(0, 0.5, keep=0.99, bits=8).fixed_points()
    # A step of (1 - keep) * distance rounds to nothing within half a code on either side.
    assert point.width == pytest.approx(2**-14 / 0.01, rel=0.1)
    assert point.stable and point.state == pytest.approx(Neuron(0, 0.5, bits=8).step(0), abs=2**-14)


@pytest.mark.parametrize("bits", [None, 8, 16])
def test_a_jump_is_not_a_fixed_point(bits):
    assert [point.state for point in Neuron(1, 0.2, "sign", bits=bits).fixed_points()] == [-1, 1]
    assert Neuron(-1, 0.2, "sign", bits=bits).fixed_points() == []


@pytest.mark.parametrize("bits", [None, 8, 16])
@pytest.mark.parametrize("p", [1.5, 2.5])
def test_hysteresis_band_matches_its_closed_form(p, bits):
    biases = tanh_band(p) * np.array([-2, -1.02, -0.98, 0, 0.98, 1.02, 2])
    loop = Neuron(p, bits=bits).hysteresis(biases)
    assert loop.bands == [(biases[2], biases[4])]
    assert np.sign(loop.rising).tolist() == [-1] * 5 + [1] * 2
    assert np.sign(loop.falling).tolist() == [-1] * 2 + [1] * 5


@pytest.mark.parametrize("p", [0.9, -2])
def test_no_hysteresis_below_threshold_or_in_an_oscillation(p):
    assert Neuron(p).hysteresis(np.linspace(-2, 2, 21)).bands == []


@both_arithmetics
def test_bifurcations_over_p_and_bias(bits, error):
    forked = Neuron(0, bits=bits).bifurcation("p", [0.5, math.atanh(0.9) / 0.9])
    assert np.abs(forked.states).max(axis=(1, 2)) == pytest.approx([0, 0.9], abs=error)
    folded = Neuron(2, bits=bits).bifurcation("bias", tanh_band(2) * np.array([-1.1, 0.9, 1.1]))
    assert [len(points) for points in folded.fixed_points] == [1, 3, 1]
    assert [set(np.sign(each).flat) for each in folded.states] == [{-1}, {-1, 1}, {1}]


@pytest.mark.parametrize("bits", [None, 8, 16])
def test_function_taller_than_one(bits):
    # h = 3 * h / (1 + |h|) holds at -2, 0 and 2, where the slope is 3 / (1 + |h|)**2.
    points = Neuron(1, 0, lambda net: 3 * net / (1 + abs(net)), bits=bits).fixed_points()
    assert [point.state for point in points] == pytest.approx([-2, 0, 2], abs=0.03)
    assert [point.stable for point in points] == [True, False, True]


@pytest.mark.parametrize("weight", [0, 1.5])
@pytest.mark.parametrize(("form", "keep"), [("plain", 0), ("leaky", 0.2)])
@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(
    ("activation", "p", "unit"),
    [
        ("sine", 2.83, "lut"),
        ("sine", 2.83, "cordic"),
        ("tanh", -2.7, "lut"),
        ("logistic", 3.3, "cordic"),
        (math.erf, -2.1, "lut"),
        (lambda net: 3 * math.sin(net), 0.9, "lut"),
    ],
)
def test_orbits_are_those_of_the_recurrent_cell(activation, p, unit, bits, form, keep, weight):
    builder = potentia.Builder(1)
    cell = cells.potentiated(builder, builder.input, 1, activation=activation, form=form)
    network = builder.network(cell, "every")
    graph, silence = network.graph, potentia.Dataset([np.zeros(200)])
    *gates, candidate = graph.numbers(Neurons)
    graph.parameters_of(graph.numbers(WeightedSum)[0], network.parameters)[0, 0] = weight
    graph.parameters_of(candidate, network.parameters)[:, 0] = 1.4, p
    for gate in gates:
        graph.parameters_of(gate, network.parameters)[0] = math.log(keep / (1 - keep))
    model = potentia.quantize(network, silence.sequences, bits=bits, unit=unit)
    real = Neuron(p, 1.4, activation, keep)
    chip = dataclasses.replace(real, bits=bits, unit=unit, weight=weight)
    assert chip.orbit(0, 200).tolist() == model.run(silence).outputs[0].ravel().tolist()
    assert real.orbit(0, 5) == pytest.approx(model.run_float(silence).outputs[0][:5, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: Neuron(math.nan), "finite"),
        (lambda: Neuron(1, keep=1), "keep"),
        (lambda: Neuron(1, activation="linear"), "unknown activation"),
        (lambda: Neuron(2, activation=math.log), "activation fails"),
        (lambda: Neuron(1, bits=12), "8 or 16 bits"),
        (lambda: Neuron(1, unit="cordic"), "bits too"),
        (lambda: Neuron(1, bits=8).step(1.5), "state lies"),
        (lambda: Neuron(1).orbit(0, 0), "at least one step"),
        (lambda: Neuron(1).hysteresis([]), "one value or more"),
        (lambda: Neuron(1).bifurcation("weight", [1]), "p or bias"),
    ],
)
def test_refusals(use, message):
    with pytest.raises(potentia.InputError, match=message):
        use()


def test_plots_show_what_was_computed(tmp_path):
    neuron, values = Neuron(2), np.linspace(-1, 1, 9)
    loop, diagram = neuron.hysteresis(values), neuron.bifurcation("bias", values)
    rising, falling = potentia.plot_hysteresis(loop).axes[0].lines
    assert (rising.get_ydata() == loop.rising).all() and (falling.get_ydata() == loop.falling).all()
    orbits, unstable = potentia.plot_bifurcation(diagram).axes[0].collections
    assert (orbits.get_offsets()[:, 1] == diagram.states.ravel()).all()
    assert unstable.get_offsets()[:, 0].tolist() == [-0.5, -0.25, 0, 0.25, 0.5]
    cobweb = potentia.plot_cobweb(neuron, 0.1)
    assert [len(marks.get_offsets()) for marks in cobweb.axes[0].collections] == [2, 1]
    cobweb.savefig(tmp_path / "cobweb.png")
