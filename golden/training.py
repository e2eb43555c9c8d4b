"""Training a classifier by backpropagation through time, ending on the chip's arithmetic."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from potentia.golden.bptt import Batch, Unfolding, group_peaks
from potentia.golden.errors import InputError
from potentia.golden.graph import Network
from potentia.golden.integer import IntegerNetwork
from potentia.golden.optimiser import Adam
from potentia.golden.quantizer import Quantizer
from potentia.golden.scaling import INPUT_LIMIT
from potentia.golden.types import Array, Progress, no_progress

DEFAULT_UPDATES = 1500
CALIBRATION_SEQUENCES = 2048


@dataclass(frozen=True)
class Recipe:
    """How to train. Noise and jitter are in standard deviations of each channel."""

    epochs: int | None = None
    """Passes over the data; by default, as many as make 1,500 updates, and at least one."""
    batch_size: int = 32
    learning_rate: float = 0.03
    weight_decay: float = 0.05
    label_smoothing: float = 0.05
    input_noise: float = 0.3
    gain_jitter: float = 0.15
    rounded_share: float = 0.2
    """The final share of updates that see 8-bit weights and sources."""

    def __post_init__(self) -> None:
        if self.batch_size < 1 or (self.epochs is not None and self.epochs < 1):
            raise InputError("training needs at least one epoch, and one sequence per batch")

    def updates(self, sequences: int) -> int:
        per_epoch = sequences / min(self.batch_size, sequences)
        if self.epochs is None:
            return max(DEFAULT_UPDATES, math.ceil(per_epoch))
        return math.ceil(self.epochs * per_epoch)


def cross_entropy_errors(outputs: Array, targets: Array, smoothing: float) -> Array:
    """The derivative of the mean softmax cross-entropy with smoothed labels."""
    errors: Array = np.exp(outputs - outputs.max(axis=1, keepdims=True))
    errors /= errors.sum(axis=1, keepdims=True)
    errors -= smoothing / outputs.shape[1]
    errors[np.arange(len(targets)), targets] -= 1 - smoothing
    return errors / len(targets)


def fit(
    network: Network,
    sequences: Sequence[Array],
    targets: Array,
    recipe: Recipe,
    seed: int,
    progress: Progress = no_progress,
) -> tuple[Network, IntegerNetwork]:
    """Train on standardised sequences and class numbers. Returns both forms of the result."""
    network = network.with_parameters(network.parameters.copy())
    generator = np.random.default_rng(seed)
    updates = recipe.updates(len(sequences))
    optimiser = Adam(network, updates, recipe.learning_rate, recipe.weight_decay)
    calibration = sequences[:: math.ceil(len(sequences) / CALIBRATION_SEQUENCES)]
    choices = _shuffled(len(sequences), min(recipe.batch_size, len(sequences)), generator)
    quantizer = None
    for update, chosen in zip(range(updates), choices, strict=False):
        if not quantizer and update >= (1 - recipe.rounded_share) * updates:
            quantizer = Quantizer(network.graph, group_peaks(network, calibration))
        batch = _augmented(Batch.of([sequences[index] for index in chosen]), recipe, generator)
        if quantizer:
            unfolding = Unfolding(quantizer.rounded(network), batch, grid=quantizer.grid)
        else:
            unfolding = Unfolding(network, batch)
        errors = cross_entropy_errors(unfolding.outputs, targets[chosen], recipe.label_smoothing)
        gradient = unfolding.gradient(errors)
        # Over a long sequence a gradient can overflow, and then it has no direction to follow.
        if np.abs(gradient).max() < 1e15:
            optimiser.update(gradient)
        progress("Training", update + 1, updates)
    quantizer = quantizer or Quantizer(network.graph, group_peaks(network, calibration))
    return network, quantizer.integer(network)


def _shuffled(count: int, size: int, generator: np.random.Generator) -> Iterator[Array]:
    queue = np.zeros(0, int)
    while True:
        if len(queue) < size:
            queue = np.concatenate([queue, generator.permutation(count)])
        yield queue[:size]
        queue = queue[size:]


def _augmented(batch: Batch, recipe: Recipe, generator: np.random.Generator) -> Batch:
    inputs = batch.inputs
    inputs *= 1 + recipe.gain_jitter * generator.standard_normal(inputs.shape[1:], np.float32)
    # Uniform noise of the same variance does the same job, and is drawn several times faster.
    inputs += (generator.random(inputs.shape, np.float32) - 0.5) * (recipe.input_noise * 12**0.5)
    return Batch(inputs.clip(-INPUT_LIMIT, INPUT_LIMIT, out=inputs), batch.lengths)
