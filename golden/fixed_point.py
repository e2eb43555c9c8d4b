"""Recurrent backpropagation (Almeida and Pineda), for networks that relax to a fixed point."""

import numpy as np

from potentia.golden.errors import InputError
from potentia.golden.graph import Noise
from potentia.golden.losses import Loss
from potentia.golden.network import Network
from potentia.golden.tape import Tape
from potentia.golden.types import Array
from potentia.golden.unfolding import Batch


def fixed_point_gradient(
    network: Network, batch: Batch, loss: Loss, grid: Array | None = None, *, forcing: bool = False
) -> Array:
    """Relax the network, then its errors at that point. Memory does not grow with the settling.

    With `forcing` this is the master-slave form: from the free network's fixed point, a master
    relaxes again with the targets in place of its fed-back outputs.

    Only the fixed point is differentiated, so the network must hold its input as it came: a weight
    that acts before the settling steps, and not during them, gets no gradient.
    """
    graph = network.graph
    if not graph.settle or graph.numbers(Noise):
        raise InputError("recurrent backpropagation needs a network that settles, without noise")
    if (batch.lengths != batch.lengths[0]).any():
        raise InputError("recurrent backpropagation needs patterns of one length")
    if batch.targets is None or not np.isnan(batch.targets[:-1]).all():
        raise InputError("recurrent backpropagation takes targets at the last step only; use bptt")
    tape = Tape(network, len(batch.lengths), 1, grid=grid, forcing=forcing)
    targets = batch.targets[-1:]
    for inputs in batch.inputs:
        outputs = tape.advance(inputs[None])
    for _ in range(graph.settle * forcing):
        outputs = tape.advance(batch.inputs[-1:], targets)

    now, errors = tape.time - 1, np.zeros_like(tape.values)
    errors[now % len(errors), graph.rows(graph.output)] = loss(outputs, targets)[0]
    gradient = np.zeros_like(network.parameters)
    for _ in range(graph.settle):
        gradient += tape.backward(errors, now, np.ones(1, bool))
        # What reached the previous step is the next term of the series, at the same fixed point.
        errors[now % len(errors)] = 0
        errors = np.roll(errors, 1, axis=0)
    return gradient
