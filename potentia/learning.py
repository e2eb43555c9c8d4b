"""From labelled sequences to a model."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from potentia.datasets import Data, read
from potentia.golden.builder import Builder
from potentia.golden.cells import Cell, classifier
from potentia.golden.errors import InputError
from potentia.golden.model import Model
from potentia.golden.scaling import Scaling
from potentia.golden.training import Recipe, fit
from potentia.golden.types import Progress, no_progress


def train(
    data: Data,
    *,
    cell: str | Cell = "potentiated",
    hidden: int | Sequence[int] = 32,
    activation: str | None = None,
    form: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    recipe: Recipe | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Train a classifier and quantize it. On one machine, the same seed gives the same model."""
    data = read(data)
    if data.labels is None:
        raise InputError(f"{data.name}: the sequences have no labels to learn")
    # Numbers among the labels sort by value.
    classes = sorted(set(data.labels), key=lambda name: (len(name) * name.isdigit(), name))
    if len(classes) < 2:
        raise InputError(f"{data.name}: every sequence is {classes[0]!r}; two classes are needed")
    if seed < 0:
        raise InputError(f"the seed must not be negative, and it is {seed}")
    recipe = recipe or Recipe()
    if epochs is not None:
        recipe = dataclasses.replace(recipe, epochs=epochs)
    steps = data.steps / len(data)
    options = {name: value for name, value in (("activation", activation), ("form", form)) if value}
    builder = Builder(data.channels, steps=steps, seed=seed)
    network = classifier(builder, cell, np.atleast_1d(hidden).tolist(), len(classes), **options)
    scaling, numbers = Scaling.fit(data), {name: number for number, name in enumerate(classes)}
    targets = np.array([numbers[label] for label in data.labels])
    trained = fit(network, scaling.standardise(data), targets, recipe, seed, progress)
    return Model(*trained, scaling, tuple(classes), steps)
