"""The real-valued rules against NumPy written from the equations, and finite differences."""

import numpy as np
import pytest
from hypothesis import given
from networks import random_networks, real_sequences, stack
from numpy.testing import assert_allclose
from slopes import (
    EVERY_CELL,
    batch_loss,
    check_slopes,
    doubled,
    loss_value,
    masked_batch,
    tamed,
)

from potentia import Builder, InputError, Recipe, gaussian_targets
from potentia.golden.activations import ACTIVATIONS
from potentia.golden.cells import CELLS, gru
from potentia.golden.losses import LOSSES
from potentia.golden.rules import batch_gradient
from potentia.golden.unfolding import Batch, Unfolding, real_answers

FUNCTIONS = {"tanh": np.tanh, "logistic": lambda net: 1 / (1 + np.exp(-net)), "sine": np.sin}


def check_bptt(network, loss="squared", forcing=False, lengths=(7, 1, 4)):
    batch = masked_batch(network, lengths)
    gradient = batch_gradient(network, batch, Recipe(loss=loss, forcing=forcing))
    check_slopes(network, gradient, batch_loss(batch, loss, forcing))
    return gradient


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("cell", "options"), EVERY_CELL)
def test_bptt_agrees_with_finite_differences(cell, options, loss):
    assert check_bptt(doubled(stack(cell, 3, [4, 5], **options)), loss).any()


@pytest.mark.parametrize("activation", FUNCTIONS)
@pytest.mark.parametrize("form", ["gated", "leaky", "plain"])
def test_bptt_agrees_for_every_activation(form, activation):
    check_bptt(doubled(stack("potentiated", 3, [4, 5], form=form, activation=activation)))


@pytest.mark.parametrize("cells", ["tdnn,lstm,jordan", "second-order,adaptive-delay,gru"])
@pytest.mark.parametrize("both_ways", [False, True])
def test_bptt_agrees_on_stacks_of_mixed_cells(cells, both_ways):
    check_bptt(doubled(stack(cells, 3, [4, 2, 3], both_ways=both_ways)))


@pytest.mark.parametrize("hidden", [[4], [3, 4]])
@pytest.mark.parametrize(("cell", "options"), EVERY_CELL)
def test_bptt_agrees_in_both_directions(cell, options, hidden):
    check_bptt(doubled(stack(cell, 3, hidden, both_ways=True, **options)))


@pytest.mark.parametrize("hidden", [[4], [3, 4]])
def test_padding_never_reaches_a_bidirectional_gradient(hidden):
    network = doubled(stack("lstm", 3, hidden, both_ways=True))
    batch = masked_batch(network)
    alone = [
        Batch(batch.inputs[:steps, :, [lane]], np.array([steps]), batch.targets[:steps, :, [lane]])
        for lane, steps in enumerate(batch.lengths)
    ]
    summed = sum(batch_gradient(network, each, Recipe.exact()) for each in alone)
    assert_allclose(batch_gradient(network, batch, Recipe.exact()), summed, atol=1e-12)


@given(random_networks(largest=5) | random_networks(largest=5, everything=True))
def test_bptt_agrees_on_any_graph(network):
    check_bptt(tamed(network))


def test_bptt_agrees_through_settling_steps():
    builder = Builder(3, seed=1)
    check_bptt(doubled(builder.network(gru(builder, builder.input, 4), settle=5)))


def test_each_learned_delay_has_its_slope():
    network = doubled(stack("adaptive-delay", 2, [2], taps=5))
    batch = masked_batch(network, [12, 9])
    gradient = network.free_gradient(batch_gradient(network, batch, Recipe.exact()))
    for index in range(len(network.parameters), len(gradient)):
        losses = []
        for step in (1e-6, -1e-6):
            moved = network.copy()
            moved.move(step * (np.arange(len(gradient)) == index))
            losses.append(batch_loss(batch)(moved))
        assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-6)
    assert gradient[len(network.parameters) :].all()


@pytest.mark.parametrize("cell", ["jordan", "full", "elman", "lstm", "potentiated"])
def test_bptt_agrees_under_teacher_forcing(cell):
    builder = Builder(3, seed=1)
    network = doubled(builder.network(CELLS[cell](builder, builder.input, 4)))
    assert not np.allclose(check_bptt(network, forcing=True), check_bptt(network))


def test_teacher_forcing_feeds_back_the_targets_that_exist():
    builder = Builder(3, seed=1)
    network = doubled(builder.network(CELLS["elman"](builder, builder.input, 4)))
    weights, batch = network.graph.parameters_of(1, network.parameters), masked_batch(network, [7])
    state, outputs = np.zeros((4, 1)), Unfolding(network, batch, forcing=True).outputs
    for sample, target, output in zip(batch.inputs, batch.targets, outputs, strict=True):
        state = np.tanh(weights @ np.vstack([sample, state]))
        assert_allclose(output, state, atol=1e-7)
        state = np.where(np.isnan(target), state, target)


@pytest.mark.parametrize("activation", FUNCTIONS)
@pytest.mark.parametrize("form", ["gated", "leaky", "plain"])
def test_potentiated_neuron_follows_its_equations(form, activation):
    network = doubled(stack("potentiated", 3, [4], form=form, activation=activation))
    graph = network.graph
    parts = [graph.parameters_of(number, network.parameters) for number in range(len(graph.groups))]
    weights, (bias, potentiation) = parts[1], parts[2 if form == "plain" else 3]
    assert not np.diag(weights[:, 3:]).any()
    sequences = real_sequences(3, [6, 2])
    for sequence, output in zip(sequences, real_answers(network, sequences), strict=True):
        state = np.zeros(4)
        for sample in sequence:
            net = weights @ np.concatenate([sample, state])
            gate_net = parts[2][0] + (net if form == "gated" else 0)
            keep = 0 if form == "plain" else FUNCTIONS["logistic"](gate_net)
            state = keep * state + (1 - keep) * FUNCTIONS[activation](
                net + bias + potentiation * state
            )
        assert_allclose(output, parts[-2] @ state + parts[-1][0], atol=1e-7)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_compiled_activations_are_accurate_everywhere(name):
    builder = Builder(1)
    network = doubled(builder.network(builder.neurons(name, operand=builder.input)))
    nets = np.concatenate([np.linspace(-25, 25, 2001), [-1e30, 1e30]])
    outputs = real_answers(network, list(nets.reshape(-1, 1, 1)))
    assert_allclose(outputs[:, 0], ACTIVATIONS[name].function(nets), atol=1e-8)


@pytest.mark.parametrize("loss", LOSSES)
def test_loss_derivative_agrees_with_finite_differences(loss):
    outputs, targets = np.random.default_rng(0).random((2, 4, 3, 2))
    targets[1] = targets[2, 0] = np.nan
    slopes = [
        (loss_value(outputs + step, targets, loss) - loss_value(outputs - step, targets, loss))
        / 2e-6
        for step in 1e-6 * np.eye(24).reshape(24, 4, 3, 2)
    ]
    assert_allclose(LOSSES[loss](outputs, targets).ravel(), slopes, atol=1e-8)


@pytest.mark.parametrize("width", [0.1, 1.5, 40])
def test_gaussian_targets_follow_their_closed_form(width):
    events, steps = np.zeros((30, 3)), np.arange(30)
    events[[4, 9], 0], events[29, 1], events[5, 0] = [1, 0.5], 2, np.nan

    def bell(centre):
        return np.exp(-((steps - centre) ** 2) / (2 * width**2))

    expected = np.column_stack([np.maximum(bell(4), bell(9) / 2), 2 * bell(29), 0 * steps])
    expected[5, 0] = np.nan
    assert_allclose(gaussian_targets(events, width), expected, atol=1e-12)
    assert_allclose(gaussian_targets(events[:, 1], width), expected[:, 1], atol=1e-12)


@pytest.mark.parametrize(("events", "width"), [([[1]], 0), ([[1]], np.nan), ([[-1]], 1), (1, 1)])
def test_gaussian_targets_refuse_what_has_no_bell(events, width):
    with pytest.raises(InputError):
        gaussian_targets(events, width)
