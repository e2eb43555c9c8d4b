"""From a real-valued network to the integer one."""

from collections import defaultdict

import numpy as np

from potentia.golden import fixed
from potentia.golden.activations import ACTIVATIONS, LINEAR
from potentia.golden.errors import InputError
from potentia.golden.formats import binary_points, mix_shift, net_unit, span_exponent
from potentia.golden.graph import Graph, Mix, Neurons, WeightedSum
from potentia.golden.integer import IntegerNetwork, sum_bound
from potentia.golden.network import Network
from potentia.golden.tables import fit_table
from potentia.golden.types import Array


class Quantizer:
    """Fixes a graph's formats from the peak of each group, then rounds any parameters for it.

    Each row of a weighted sum gets its own power-of-two scale, shared with the biases and gains
    of the neurons that read it: the finest at which all of them fit and no sum can overflow.
    """

    def __init__(self, graph: Graph, peaks: Array) -> None:
        if not np.isfinite(peaks).all():
            raise InputError("the network's values are not finite")
        self._graph = graph
        self._points = binary_points(graph, peaks)
        # Neurons are filed under the group whose rows set their scale: their sum, or themselves.
        self._readers: dict[int, dict[int, Neurons]] = defaultdict(dict)
        for number, group in enumerate(graph.groups):
            if isinstance(group, Neurons):
                self._readers[group.total.group if group.total else number][number] = group
        self._net_points: dict[int, int] = {}
        self._table_keys: dict[int, tuple[str, float, int]] = {}
        self._factors = np.zeros(graph.parameter_count)
        for owner, readers in self._readers.items():
            self._prepare(owner, readers)

    def _prepare(self, owner: int, readers: dict[int, Neurons]) -> None:
        """Find the factors that turn parameters into codes, but for each row's own scale."""
        graph, unit = self._graph, net_unit(owner, list(readers.values()))
        spacings = 2.0 ** (fixed.SOURCE_SHIFT - self._points) / unit
        if isinstance(total := graph.groups[owner], WeightedSum):
            sources = [tap.group for tap in total.sources]
            sizes = [graph.groups[source].size for source in sources]
            graph.parameters_of(owner, self._factors)[:] = np.repeat(spacings[sources], sizes)
        for number, reader in readers.items():
            bias, gain = graph.parameters_of(number, self._factors)
            bias[:] = 2.0**-fixed.BIAS_SHIFT / unit
            gain[:] = spacings[reader.operand.group] if reader.operand else 0
            point = self._net_points[number] = int(self._points[number])
            if reader.function != LINEAR:
                exponent = span_exponent(reader.function, unit)
                self._net_points[number] = fixed.VALUE_BITS - 1 - exponent
                self._table_keys[number] = (reader.function, unit * 2.0**exponent, point)

    @property
    def grid(self) -> Array:
        """The spacing of the 8-bit copy of each value."""
        sizes = [group.size for group in self._graph.groups]
        return np.repeat(2.0 ** (fixed.SOURCE_SHIFT - self._points), sizes)

    def rounded(self, network: Network) -> Network:
        """`network` with the real parameters that its integer form stands for."""
        factors, _ = self._scale(network.parameters)
        codes = np.rint(network.parameters * factors)
        real = np.divide(codes, factors, out=np.zeros_like(codes), where=factors != 0)
        return network.with_parameters(real.astype(network.parameters.dtype))

    def integer(self, network: Network) -> IntegerNetwork:
        graph = self._graph
        factors, shifts = self._scale(network.parameters)
        keys = list(dict.fromkeys(self._table_keys.values()))
        tables = [fit_table(ACTIVATIONS[name].function, span, point) for name, span, point in keys]
        table_numbers = np.full(len(graph.groups), -1)
        for number, group in enumerate(graph.groups):
            if isinstance(group, Mix):
                graph.values_of(number, shifts)[:] = mix_shift(self._points, number, group)
            elif number in self._table_keys:
                table_numbers[number] = keys.index(self._table_keys[number])
            if graph.values_of(number, shifts).min() < 0:
                raise InputError(f"the weights into group {number} are too large for 8 bits")
        arrays = (
            np.rint(network.parameters * factors),
            shifts,
            self._points,
            np.reshape(tables, (-1, fixed.SEGMENTS, 2)),
            table_numbers,
        )
        return IntegerNetwork(graph, *(array.astype(np.int16) for array in arrays))

    def _scale(self, parameters: Array) -> tuple[Array, Array]:
        """The factor from each parameter to its code, and the shift of each neuron."""
        graph, factors = self._graph, self._factors.copy()
        magnitudes = np.abs(parameters) * factors
        shifts = np.zeros(graph.value_offsets[-1], int)
        for owner, readers in self._readers.items():
            weights = None if owner in readers else graph.parameters_of(owner, magnitudes)
            loads = [] if weights is None else [weights.max(axis=1) / fixed.WEIGHT_LIMIT]
            # Rounding may raise every term of a sum by half a code.
            columns = 0 if weights is None else weights.shape[1]
            half = np.full(1, 0.5)
            room = max(fixed.SUM_LIMIT - sum_bound(np.full((1, columns), 0.5), half, half)[0], 1)
            for number in readers:
                bias, gain = graph.parameters_of(number, magnitudes)
                loads += [bias / fixed.BIAS_LIMIT, gain / fixed.GAIN_LIMIT]
                loads.append(sum_bound(weights, bias, gain) / room)
            lowest_net = min(self._net_points[number] for number in readers)
            finest = lowest_net - fixed.NET_LIFT + 2**fixed.NET_SHIFT_BITS - 1
            exponents = np.floor(-np.log2(np.maximum(np.max(loads, axis=0), 2.0**-finest)))
            if weights is not None:
                graph.parameters_of(owner, factors)[:] *= 2.0 ** exponents[:, None]
            for number in readers:
                graph.parameters_of(number, factors)[:] *= 2.0**exponents
                shift = exponents + fixed.NET_LIFT - self._net_points[number]
                graph.values_of(number, shifts)[:] = shift
        return factors, shifts
