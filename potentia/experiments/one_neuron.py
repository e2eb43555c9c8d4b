"""Training a single neuron: sequences that grow, and restarts until one passes validation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from potentia.experiments.lab import Lab
from potentia.golden.builder import Builder
from potentia.golden.dataset import Dataset
from potentia.golden.graph import Neurons
from potentia.golden.model import Model
from potentia.golden.network import Network
from potentia.golden.recipe import Recipe
from potentia.golden.types import Array
from potentia.learning import fit

COLOURS = {"sine": "tab:blue", "tanh": "tab:orange"}
"""The activations that are compared."""

Lesson = tuple[Array, Array, Recipe]
"""Inputs and targets, both `[sequence, step]`, and how to train on them."""


@dataclass(frozen=True)
class Trained:
    model: Model
    starts: int
    """How many random starts were trained, in all."""
    first: Network
    """The start that `model` grew from."""

    def summary(self) -> dict[str, object]:
        return {
            "starts": self.starts,
            "p_before": round(float(bias_and_p(self.first)[1]), 3),
            "p": round(float(bias_and_p(self.model.network)[1]), 3),
        }


def best_of_starts(
    lab: Lab,
    build: Callable[[Builder], Network],
    lessons: Callable[[], Iterable[Lesson]],
    errors: Callable[[Model], int],
    starts: int,
) -> Trained:
    """The first start to make no validation `errors`, or else the one that makes the fewest."""
    tried: list[tuple[int, Model, Network]] = []
    while len(tried) < starts and (not tried or tried[-1][0]):
        seed = int(lab.random.integers(2**31))
        network = first = build(Builder(1, seed=seed))
        for inputs, targets, recipe in lessons():
            model = fit(network, inputs, targets, recipe, seed=seed)
            network = model.network
        tried.append((errors(model), model, first))
        lab.progress("Starts", len(tried), starts)
    lab.progress("Starts", starts, starts)
    _, model, first = min(tried, key=lambda each: each[0])
    return Trained(model, len(tried), first)


def bias_and_p(network: Network) -> Array:
    """A view of those two parameters of the neuron, which comes before any readout."""
    graph = network.graph
    return graph.parameters_of(graph.numbers(Neurons)[0], network.parameters)[:, 0]


def response(model: Model, inputs: Array, core: Lab | None = None) -> Array:
    """The output at each step of one sequence, from the core or else from the integer model."""
    data = Dataset([inputs])
    outputs: Array = (core.on_core(model, data) if core else model.run(data)).outputs[0]
    return outputs[:, 0]
