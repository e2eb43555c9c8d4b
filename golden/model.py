"""A trained model: everything between a user's sequences and their labels."""

from dataclasses import dataclass

import numpy as np

from potentia.golden.dataset import Dataset
from potentia.golden.errors import InputError
from potentia.golden.graph import Graph, Network
from potentia.golden.integer import IntegerNetwork
from potentia.golden.scaling import Scaling
from potentia.golden.types import Array


@dataclass(frozen=True, eq=False)
class Recognition:
    """The answer for each sequence, in the data's order."""

    predictions: list[str]
    outputs: Array
    confidences: Array
    """The margin between the two largest outputs."""
    accuracy: float | None
    """The fraction of predictions that match the labels, if the data has any."""


@dataclass(frozen=True, eq=False)
class Model:
    network: Network
    integer: IntegerNetwork
    scaling: Scaling
    classes: tuple[str, ...]
    typical_steps: float
    """The mean length of the training sequences."""

    def __post_init__(self) -> None:
        graph, scaling = self.graph, self.scaling
        parameters, trainable = self.network.parameters, self.network.trainable
        sound = {
            "parameters": parameters.shape == trainable.shape == (graph.parameter_count,)
            and parameters.dtype == np.float32
            and np.isfinite(parameters).all(),
            "input scales": scaling.mean.shape == scaling.deviation.shape == (graph.inputs,)
            and np.isfinite(scaling.mean).all()
            and (scaling.deviation > 0).all(),
            "class names": len(set(self.classes)) == len(self.classes) == graph.outputs > 1,
            "typical lengths": 1 <= self.typical_steps < np.inf,
        }
        for part in (part for part, is_sound in sound.items() if not is_sound):
            raise InputError(f"the {part} do not suit the network")

    @property
    def graph(self) -> Graph:
        return self.network.graph

    def run(self, data: Dataset) -> Recognition:
        """Recognise sequences with the integer model, exactly as the chip does."""
        return self.interpret(self.integer.results(self.scaling.samples(data)), data)

    def run_float(self, data: Dataset) -> Recognition:
        """Recognise sequences with the network as it was before rounding."""
        # Numba takes a while to import, and describing a model does not need it.
        from potentia.golden.bptt import real_outputs

        outputs = real_outputs(self.network, self.scaling.standardise(data))
        ranked = np.sort(outputs, axis=1)
        return self._label(outputs, outputs.argmax(axis=1), ranked[:, -1] - ranked[:, -2], data)

    def interpret(self, results: Array, data: Dataset) -> Recognition:
        """Turn the chip's words (outputs, winner, margin) into labels and real numbers."""
        reals = results * 2.0 ** -int(self.integer.points[self.graph.output])
        return self._label(reals[:, :-2], results[:, -2], reals[:, -1], data)

    def _label(self, outputs: Array, winners: Array, margins: Array, data: Dataset) -> Recognition:
        predictions = [self.classes[winner] for winner in winners]
        accuracy = None
        if data.labels is not None:
            accuracy = sum(map(str.__eq__, predictions, data.labels)) / len(data)
        return Recognition(predictions, outputs, margins, accuracy)
