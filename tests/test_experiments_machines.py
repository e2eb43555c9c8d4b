"""The delayed-xor, counter and association experiments, and the tasks that they set."""

import dataclasses

import numpy as np
import pytest

import potentia
from potentia.experiments import association, counter, delayed_xor, machines
from potentia.experiments.lab import Lab
from potentia.golden.types import no_progress


def generator():
    return np.random.default_rng(0)


@pytest.mark.parametrize("delay", delayed_xor.DELAYS)
@pytest.mark.parametrize("kind", delayed_xor.KINDS)
def test_xor_streams_follow_their_definition(kind, delay):
    inputs, wanted = delayed_xor.task(kind, delay).streams(generator(), 200, 2)
    for step in range(delay, 200):
        other = inputs[step - delay, 1] if kind == "two_inputs" else inputs[step, 0]
        assert (wanted[step] == (inputs[step - delay, 0] != other)).all()
    assert 0.4 < wanted.mean() < 0.6


@pytest.mark.parametrize("modulus", counter.MODULI)
def test_counter_streams_count_their_pulses(modulus):
    inputs, wanted = counter.task(modulus).streams(generator(), 500, 2)
    assert (np.diff(wanted, axis=0, prepend=0) % modulus == (inputs[:, 0] > 0)).all()
    assert set(wanted.ravel()) == set(range(modulus))


def test_transient_ends_with_the_last_wrong_answer():
    assert delayed_xor.transient(np.array([0.5, 0, 0.01, 0, 0])) == 3
    assert delayed_xor.transient(np.zeros(4)) == 0


@pytest.mark.parametrize(("enough", "wanted"), [(0, (1, 4)), (1, (1, 3)), (3, (3, 1))])
def test_restarts_stop_when_good_enough_and_keep_the_best(enough, wanted):
    outcomes = iter([3, 5, 1, 2, 0])
    assert machines.best_of(4, outcomes.__next__, float, enough) == wanted


def test_sine_learns_xor_within_its_budget_of_neurons():
    machine = machines.train(Lab(7, None, no_progress), delayed_xor.task("own_past", 2), "sine")
    trial = machine.trial(generator(), 1000)
    assert (len(trial.wanted), trial.errors) == (1000, 0)
    assert association.neurons(machine.model.graph) == 2 + 2
    assert delayed_xor.transient(machine.wrong_starts(generator(), 16, 100)) == 2


def test_untrained_machine_uses_every_attempt_and_errs():
    task = dataclasses.replace(counter.task(4), updates=1, attempts=3)
    machine = machines.train(Lab(7, None, no_progress), task, "sine")
    assert machine.attempts == 3
    assert machine.trial(generator(), 1000).errors > 500


@pytest.mark.parametrize("kind", association.LIMITS)
def test_no_cue_is_heard_twice(kind):
    cues = np.concatenate([each.cues for each in association.examples(kind, generator())])
    assert len(np.unique(cues, axis=0)) == len(cues)


def test_binary_cues_are_their_pairs_cue_with_two_bits_flipped():
    training, _, test = association.examples("binary", generator())
    for cue, pair, reply in zip(test.cues, test.pairs, test.replies, strict=True):
        alike = training.pairs == pair
        assert (cue != np.median(training.cues[alike], axis=0)).sum() == 2
        assert (training.replies[alike] == reply).all()


def test_errors_count_bits_and_relative_rms():
    replies = np.array([[1.0, -1, 1, -1]])
    assert association.error("binary", np.array([[0.1, -2, -0.1, 0]]), replies) == 0.5
    assert association.error("analog", 0.18 * replies, 0.2 * replies) == pytest.approx(0.1)


def test_flat_network_is_as_large_as_the_hierarchy():
    recognises = association.recogniser(potentia.Builder(3), "sine")
    modular = association.hierarchy(potentia.Builder(3), "sine", recognises).graph
    flat = association.flat(potentia.Builder(3), "sine").graph
    assert association.neurons(flat) - association.neurons(modular) in (0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["delayed-xor", "counter", "association"])
def test_experiment_meets_its_target_on_the_core(name, tmp_path):
    experiment = potentia.run_experiment(name, tmp_path)
    assert experiment.passed, experiment
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
