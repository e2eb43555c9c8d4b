"""The oscillator, latch and parity experiments, and the tasks that they set."""

import math

import numpy as np
import pytest

import potentia
from potentia.experiments import latch, oscillator, parity
from potentia.experiments.lab import Lab
from potentia.experiments.one_neuron import best_of_starts, bias_and_p, response
from potentia.golden.types import no_progress


@pytest.fixture
def lab():
    return Lab(10, None, no_progress)


@pytest.mark.parametrize(("scores", "kept"), [([3, 0, 0], 1), ([3, 1, 2], 1), ([0], 0)])
def test_restarts_stop_at_a_flawless_start_or_keep_the_best(lab, scores, kept):
    seen = []

    def errors(model):
        seen.append(model)
        return scores[len(seen) - 1]

    trained = best_of_starts(
        lab,
        lambda builder: builder.network(builder.dense([builder.input], 1)),
        lambda: [(np.ones((1, 2)), np.ones((1, 2)), potentia.Recipe.exact(epochs=1))],
        errors,
        3,
    )
    assert trained.model is seen[kept]
    assert trained.starts == len(seen) == (3 if min(scores) else kept + 1)


def test_beats_count_only_in_their_turn():
    alternating = np.tile([1, 0], 6)
    assert [oscillator.wrong_steps(alternating, period) for period in (2, 3, 4)] == [0, 6, 3]
    assert oscillator.wrong_steps(np.zeros(12), 4) == 3


def test_trained_oscillator_has_a_stable_cycle_in_theory_too(lab):
    model = oscillator.train(lab, "sine", 3).model
    assert not oscillator.wrong_steps(response(model, np.zeros(1000)), 3)
    bias, p = map(float, bias_and_p(model.network))
    cycles = potentia.Neuron(p, bias, "sine").cycles(3)
    assert [cycle.period for cycle in cycles if cycle.stable] == [3]


def test_running_parity():
    bits = np.random.default_rng(0).choice([-1, 1], (3, 50))
    assert ((parity.running_parity(bits) == 1) == np.cumsum(bits == 1, axis=1) % 2).all()


def test_sine_neuron_learns_parity(lab):
    model, bits = parity.train(lab, "sine").model, lab.random.choice([-1, 1], 5000)
    assert not parity.wrong_steps(response(model, bits), bits).any()
    assert parity.wrong_steps(np.zeros(len(bits)), bits).all()


@pytest.mark.parametrize("bit", [-1, 1])
def test_latch_trial_overwrites_the_other_bit_and_then_holds_only_noise(bit):
    inputs, due = latch.trial(np.random.default_rng(0), bit, 10_000)
    write = latch.LAST_WRITE
    assert due[write - 1] == -bit and due[write:].tolist() == [bit] * 10_001
    assert inputs[write] == pytest.approx(bit, abs=0.4)
    assert inputs[write + 1 :].std() == pytest.approx(0.1, rel=0.03)


def test_latch_remembers_only_above_the_threshold(lab):
    model = latch.train(lab, "tanh").model
    inputs, due = latch.trial(lab.random, 1, 1000)
    assert not latch.wrong_steps(model, [(inputs, due)])
    assert bias_and_p(model.network)[1] > 1
    rewritten = inputs - 2 * (np.arange(len(inputs)) == latch.LAST_WRITE)
    for each, least, most in (model, 1001, math.inf), (latch.weakened(model, inputs), 1, 100):
        remembered = latch.steps_remembered(response(each, inputs), response(each, rewritten))
        assert least <= remembered <= most


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "values"), [("oscillator", 40_000), ("latch", 100_000), ("parity", 100_000)]
)
def test_experiment_passes_on_the_core(name, values, tmp_path):
    experiment = potentia.run_experiment(name, tmp_path)
    assert experiment.passed and experiment.values_compared > values
    assert (tmp_path / f"{name}.png").stat().st_size
