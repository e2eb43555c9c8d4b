"""The real-valued rules against NumPy written from the equations, and finite differences."""

import numpy as np
import pytest
from hypothesis import given
from networks import random_networks, real_sequences, stack
from numpy.testing import assert_allclose
from potentia.golden.bptt import Batch, Unfolding, real_outputs

from potentia import Builder
from potentia.golden.activations import ACTIVATIONS
from potentia.golden.training import cross_entropy_errors

FUNCTIONS = {"tanh": np.tanh, "logistic": lambda net: 1 / (1 + np.exp(-net)), "sine": np.sin}
CELLS = [("gru", {}), ("lstm", {})] + [
    ("potentiated", {"form": form, "activation": activation})
    for form in ("gated", "leaky", "plain")
    for activation in FUNCTIONS
]


def doubled(network):
    return network.with_parameters(network.parameters.astype(np.float64))


def check_gradient(network):
    batch = Batch.of(real_sequences(network.graph.inputs, [5, 1, 3]))
    generator = np.random.default_rng(0)
    unfolding = Unfolding(network, batch)
    errors = generator.standard_normal(unfolding.outputs.shape)
    gradient = unfolding.gradient(errors)

    def loss(parameters):
        return (Unfolding(network.with_parameters(parameters), batch).outputs * errors).sum()

    for direction in generator.standard_normal((6, len(gradient))):
        step = 1e-7 * direction
        slope = (loss(network.parameters + step) - loss(network.parameters - step)) / 2e-7
        assert abs(gradient @ direction - slope) <= 1e-6 * max(1, np.linalg.norm(gradient))


@pytest.mark.parametrize(("cell", "options"), CELLS)
def test_bptt_agrees_with_finite_differences(cell, options):
    check_gradient(doubled(stack(cell, 3, [4, 5], **options)))


@given(random_networks(largest=5))
def test_bptt_agrees_on_any_graph(network):
    check_gradient(doubled(network.with_parameters(network.parameters.clip(-1, 1))))


@pytest.mark.parametrize("activation", FUNCTIONS)
@pytest.mark.parametrize("form", ["gated", "leaky", "plain"])
def test_potentiated_neuron_follows_its_equations(form, activation):
    network = doubled(stack("potentiated", 3, [4], form=form, activation=activation))
    graph = network.graph
    parts = [graph.parameters_of(number, network.parameters) for number in range(len(graph.groups))]
    weights, (bias, potentiation) = parts[1], parts[2 if form == "plain" else 3]
    assert not np.diag(weights[:, 3:]).any()
    sequences = real_sequences(3, [6, 2])
    for sequence, output in zip(sequences, real_outputs(network, sequences), strict=True):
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
    outputs = real_outputs(network, list(nets.reshape(-1, 1, 1)))
    assert_allclose(outputs[:, 0], ACTIVATIONS[name].function(nets), atol=1e-8)


def test_loss_derivative_agrees_with_finite_differences():
    outputs, targets = np.random.default_rng(0).standard_normal((4, 3)), np.array([0, 2, 1, 2])
    wanted = np.eye(3)[targets] * 0.9 + 0.1 / 3

    def loss(logits):
        return -(wanted * (logits - np.log(np.exp(logits).sum(axis=1, keepdims=True)))).sum() / 4

    steps = 1e-6 * np.eye(12).reshape(12, 4, 3)
    slopes = [(loss(outputs + step) - loss(outputs - step)) / 2e-6 for step in steps]
    assert_allclose(cross_entropy_errors(outputs, targets, 0.1).ravel(), slopes, atol=1e-8)
