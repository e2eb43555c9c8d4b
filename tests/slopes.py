"""Losses written from their definitions, and finite differences of them."""

import numpy as np
from networks import real_sequences
from scipy.special import logsumexp

from potentia.golden.cells import CELLS
from potentia.golden.unfolding import Batch, Unfolding

FORMS = {
    "potentiated": ("gated", "leaky", "plain"),
    "focused": ("linear", "squashed"),
    "gru": ("reset-after", "reset-before"),
}
EVERY_CELL = [
    (cell, {"form": form} if form else {}) for cell in CELLS for form in FORMS.get(cell, [None])
]


def doubled(network):
    copy = network.copy(np.float64)
    copy.move(np.zeros_like(copy.free_values()))  # spreads learned delays anew, in float64
    return copy


def tamed(network):
    """Scaled, because clipping makes ties that put a threshold neuron right on its jump."""
    peak = np.abs(network.parameters).max(initial=1)
    return doubled(network.with_parameters(network.parameters / peak))


def masked_batch(network, lengths=(7, 1, 4)):
    """Targets with single neurons missing, and with no target at all at the third step."""
    graph, generator = network.graph, np.random.default_rng(1)
    targets = [generator.random((length + graph.settle, graph.outputs)) for length in lengths]
    for each in targets:
        each[:-1][generator.random(each[:-1].shape) < 0.25] = np.nan
        each[2:3] = np.nan
    return Batch.of(real_sequences(graph.inputs, lengths), targets, settle=graph.settle)


def loss_value(outputs, targets, loss="squared"):
    if loss == "squared":
        return np.nansum((outputs - targets) ** 2) / 2
    taught = np.where(np.isnan(targets), -np.inf, outputs)
    return np.nansum(targets * (logsumexp(taught, axis=1, keepdims=True) - outputs))


def batch_loss(batch, loss="squared", forcing=False):
    return lambda network: loss_value(
        Unfolding(network, batch, forcing=forcing).outputs, batch.targets, loss
    )


def check_slopes(network, gradient, loss_of, step=1e-6):
    """Compare `gradient` with central differences along random directions of the free values."""
    free = network.free_gradient(gradient)
    movable = np.pad(network.trainable, (0, len(free) - len(gradient)), constant_values=True)

    def moved(change):
        copy = network.copy()
        copy.move(change)
        return loss_of(copy)

    for direction in np.random.default_rng(0).standard_normal((5, len(free))) * movable:
        direction /= max(np.linalg.norm(direction), 1)
        slope = (moved(step * direction) - moved(-step * direction)) / (2 * step)
        assert abs(free @ direction - slope) <= 1e-6 * max(1, abs(slope))
