"""Networks that settle, against NumPy written from their equations and exact enumeration."""

import dataclasses
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import potentia
from potentia import (
    BoltzmannMachine,
    Dataset,
    InputError,
    Recipe,
    boltzmann,
    fixed_point_network,
    hopfield,
    mean_field,
    train_boltzmann,
)
from potentia.golden.boltzmann_learning import correlations
from potentia.golden.graph import WeightedSum

XOR = np.array([[-1, -1, -1], [-1, 1, 1], [1, -1, 1], [1, 1, -1]], float)


def random_patterns(count, size, seed=0):
    return np.random.default_rng(seed).choice([-1.0, 1.0], (count, size))


def random_machine(units=4, **settings):
    generator = np.random.default_rng(3)
    upper = np.triu(generator.uniform(-1, 1, (units, units)), 1)
    return BoltzmannMachine(upper + upper.T, generator.uniform(-0.5, 0.5, units), **settings)


def enumerated(machine, clamped=()):
    """Every state, and its probability given the `(unit, value)` pairs in `clamped`."""
    states = np.array(list(itertools.product([-1.0, 1.0], repeat=machine.units)))
    energies = -((states @ machine.weights) * states).sum(axis=1) / 2 - states @ machine.biases
    for unit, value in clamped:
        energies[states[:, unit] != value] = np.inf
    return states, softmax(-energies / machine.temperature)


def settled(network, cues, run="run"):
    sequences = np.asarray(cues, float)[:, None]
    return getattr(potentia.quantize(network, sequences), run)(Dataset(sequences)).outputs


both_arithmetics = pytest.mark.parametrize("run", ["run_float", "run"])


@both_arithmetics
@pytest.mark.parametrize("clamped", [(), (0, 5, 11), range(11)])
def test_hopfield_updates_one_unit_at_a_time(run, clamped):
    patterns, cues = random_patterns(4, 12), random_patterns(20, 12, seed=1)
    cues[0, :6] = 0
    weights = patterns.T @ patterns - 4 * np.eye(12)
    free = [unit for unit in range(12) if unit not in clamped]
    network = hopfield(patterns, sweeps=2, clamped=clamped, decision="every")
    for state, steps in zip(cues.copy(), settled(network, cues, run), strict=True):
        for unit, step in zip(free * 2, steps, strict=True):
            state[unit] = 1 if weights[unit] @ state >= 0 else -1
            assert_array_equal(step, state)


def test_hopfield_completes_a_pattern_from_half_of_it():
    patterns = random_patterns(3, 48)
    halves = patterns * (np.arange(48) < 24)
    assert_array_equal(settled(hopfield(patterns, clamped=range(24)), halves), patterns)


def test_projection_holds_more_patterns_than_hebbs_rule():
    patterns = random_patterns(16, 40)
    assert_array_equal(settled(hopfield(patterns, rule="projection"), patterns), patterns)
    assert (settled(hopfield(patterns), patterns) != patterns).any()


@both_arithmetics
@pytest.mark.parametrize(
    ("settings", "clamped"),
    [({}, ()), ({"temperature": 2.5}, ()), ({"hidden": 2}, ()), ({"hidden": 1}, (0, 2))],
)
def test_boltzmann_machine_agrees_with_enumeration(run, settings, clamped):
    machine = random_machine(**settings)
    cue = np.array([1.0, 1, -1, 1])[: machine.visible]
    network = boltzmann(machine, sweeps=15_000, clamped=clamped, decision="every")
    samples = settled(network, [cue], run)[0][100:]
    states, exact = enumerated(machine, [(unit, cue[unit]) for unit in clamped])
    shares = (samples[:, None] == states).all(axis=2).mean(axis=0)
    assert shares.sum() == pytest.approx(1)
    assert np.abs(shares - exact).sum() / 2 < 0.025


@both_arithmetics
def test_a_saturated_unit_never_flips(run):
    machine = BoltzmannMachine(np.zeros((2, 2)), [9, -9])
    samples = settled(boltzmann(machine, sweeps=30_000, decision="every"), [[1, -1]], run)[0]
    assert (samples == [1, -1]).all()


def test_the_seed_chooses_the_chain():
    first, again, other = (
        settled(boltzmann(random_machine(), sweeps=20, decision="every", seed=seed), [[1] * 4])[0]
        for seed in (0, 0, 1)
    )
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize("clamped", [(), (0, 1, 2)])
def test_sampled_correlations_agree_with_enumeration(clamped):
    machine = random_machine(5, hidden=2, temperature=1.5)
    states, exact = enumerated(machine, [(unit, 1) for unit in clamped])
    states = np.column_stack([states, np.ones(len(states))])
    sampled = correlations(machine, np.ones((10_000, 3)), clamped, 12, range(10_000))
    assert_allclose(sampled, states.T * exact @ states, atol=0.035)


def test_learning_finds_the_distribution_of_its_patterns():
    source = random_machine(3)
    states, wanted = enumerated(source)
    patterns = np.repeat(states, np.rint(200 * wanted).astype(int), axis=0)
    _, learned = enumerated(train_boltzmann(patterns, temperature=2, learning_rate=1, chains=2))
    assert np.abs(learned - wanted).sum() / 2 < 0.025


def test_hidden_units_learn_a_distribution_that_pairs_cannot():
    def share_of_xor(hidden):
        machine = train_boltzmann(XOR, hidden=hidden, epochs=600, learning_rate=0.5)
        states, exact = enumerated(machine)
        return exact[states[:, :3].prod(axis=1) < 0].sum()

    assert share_of_xor(0) < 0.55 and share_of_xor(4) > 0.9


@pytest.mark.parametrize(("run", "tolerance"), [("run_float", 1e-5), ("run", 0.03)])
def test_mean_field_solves_its_equations(run, tolerance):
    machine = random_machine(6, hidden=2, temperature=1.5)
    (means,) = settled(mean_field(machine, sweeps=60, clamped=[1]), [[0, -1, 0, 0]], run)
    expected = np.tanh((machine.weights @ means + machine.biases) / 1.5)
    expected[1] = -1
    assert_allclose(means, expected, atol=tolerance)


def test_mean_field_is_near_the_true_means_when_hot():
    machine = random_machine(temperature=4)
    states, exact = enumerated(machine)
    assert_allclose(settled(mean_field(machine, sweeps=9), [[0] * 4])[0], exact @ states, atol=0.02)


def test_mean_field_learning_solves_xor():
    machine = train_boltzmann(XOR, hidden=4, inputs=[0, 1], mean_field=True, epochs=400)
    answers = settled(mean_field(machine, sweeps=10, clamped=[0, 1]), XOR * [1, 1, 0])
    assert_allclose(answers[:, :3], XOR, atol=0.2)


def test_fixed_point_network_rests_where_its_equations_say():
    network = fixed_point_network(3, 0, 4, settle=150, time_constant=3)
    (total,) = network.graph.numbers(WeightedSum)
    weights = network.graph.parameters_of(total, network.parameters)
    rest = settled(network, XOR, "run_float")
    assert_allclose(rest, np.tanh(np.hstack([XOR, rest]) @ weights.T), atol=1e-5)


def test_recurrent_backpropagation_learns_xor_as_a_fixed_point():
    cues, targets = XOR[:, None, :2], 0.8 * XOR[:, 2:]
    recipe = Recipe.exact(rule="fixed-point", epochs=300)
    model = potentia.fit(fixed_point_network(2, 4, 1), cues, targets, recipe)
    assert_allclose(model.run(Dataset(cues)).outputs, targets, atol=0.05)
    longer = dataclasses.replace(model.network, graph=dataclasses.replace(model.graph, settle=300))
    assert_allclose(settled(longer, XOR[:, :2]), targets, atol=0.05)


def test_the_slave_recalls_what_the_master_learned():
    patterns, generator = np.tile(random_patterns(3, 24), (80, 1)), np.random.default_rng(1)
    cues = (patterns * generator.choice([-1, 1], patterns.shape, p=[0.1, 0.9]))[:, None]
    recipe = Recipe.exact(rule="fixed-point", forcing=True, epochs=20, learning_rate=0.01)
    model = potentia.fit(fixed_point_network(24, 4, 24), cues[:180], 0.9 * patterns[:180], recipe)
    recalled = np.sign(model.run(Dataset(cues[180:])).outputs)
    assert (recalled == patterns[180:]).all(axis=1).mean() >= 0.95


@pytest.mark.parametrize("decision", ["last", "every", "mean"])
@pytest.mark.parametrize("kind", [boltzmann, mean_field])
def test_hidden_and_clamped_units_run_on_the_core(kind, decision):
    network = kind(random_machine(5, hidden=2), sweeps=10, clamped=[1], decision=decision)
    result = potentia.simulate(potentia.quantize(network, XOR[:, None]), Dataset(XOR[:, None]))
    assert result.values_compared and not result.mismatches


def test_associative_memory_experiment_meets_its_target(tmp_path):
    experiment = potentia.run_experiment("associative-memory", tmp_path)
    recall = experiment.metrics["recall"]
    assert experiment.passed and len(recall) == 3 and min(recall.values()) >= 0.95


@pytest.mark.parametrize(
    ("attempt", "reason"),
    [
        (lambda: hopfield([[0, 1]]), "only -1 and 1"),
        (lambda: hopfield([[1, 1], [1]]), "only -1 and 1"),
        (lambda: hopfield(XOR, rule="oja"), "unknown rule"),
        (lambda: hopfield(XOR, sweeps=0), "at least one sweep"),
        (lambda: hopfield(XOR, clamped=range(3)), "not clamped"),
        (lambda: boltzmann(random_machine(hidden=1), clamped=[3]), "only the visible"),
        (lambda: BoltzmannMachine([[0, 1], [2, 0]], [0, 0]), "symmetric"),
        (lambda: BoltzmannMachine(np.eye(2), [0, 0]), "zero diagonal"),
        (lambda: BoltzmannMachine(np.zeros((2, 2)), [0]), "for each unit"),
        (lambda: BoltzmannMachine(np.zeros((2, 2)), [0, np.nan]), "finite"),
        (lambda: random_machine(temperature=0), "positive temperature"),
        (lambda: random_machine(hidden=4), "a visible unit"),
        (lambda: train_boltzmann(XOR, chains=0), "at least 1"),
        (lambda: train_boltzmann(XOR, temperature=-1), "positive temperature"),
        (lambda: train_boltzmann(XOR, inputs=range(3)), "left to learn"),
        (lambda: fixed_point_network(2, 2, 1, time_constant=0.5), "at least one step"),
    ],
)
def test_bad_settings_say_why(attempt, reason):
    with pytest.raises(InputError, match=reason):
        attempt()
