"""From a real-valued network to the integer one."""

from collections import defaultdict

import numpy as np

from potentia.golden import cordic, fixed
from potentia.golden.activations import Activation, Curve, Function, activation_of
from potentia.golden.errors import InputError
from potentia.golden.fixed import Arithmetic, limit
from potentia.golden.formats import binary_points, mix_shift, net_unit, span_exponent
from potentia.golden.graph import Graph, Mix, Neurons, WeightedSum
from potentia.golden.integer import IntegerNetwork, sum_bound
from potentia.golden.network import Network
from potentia.golden.tables import fit_table, steepest_as_peak
from potentia.golden.types import Array


class Quantizer:
    """Fixes a graph's formats from the peak of each group, then rounds any parameters for it.

    Each row of a weighted sum gets its own power-of-two scale, shared with the biases and gains
    of the neurons that read it: the finest at which all of them fit and no sum can overflow.
    """

    def __init__(self, graph: Graph, peaks: Array, formats: Arithmetic = fixed.DEFAULT) -> None:
        if not np.isfinite(peaks).all():
            raise InputError("the network's values are not finite")
        self._graph, self._formats = graph, formats
        # Neurons are filed under the group whose rows set their scale: their sum, or themselves.
        self._readers: dict[int, dict[int, Neurons]] = defaultdict(dict)
        for number, group in enumerate(graph.groups):
            if isinstance(group, Neurons):
                self._readers[group.total.group if group.total else number][number] = group
        units = {
            owner: net_unit(owner, list(each.values())) for owner, each in self._readers.items()
        }
        self._curves: dict[int, tuple[Function, Activation | Curve, float, int]] = {}
        peaks = peaks.copy()
        for owner, readers in self._readers.items():
            for number, reader in readers.items():
                if activation := activation_of(reader.function):
                    exponent = span_exponent(reader.function, units[owner])
                    self._curves[number] = (reader.function, activation, units[owner], exponent)
                    if isinstance(activation, Curve):
                        steep = steepest_as_peak(
                            activation.function, units[owner] * 2.0**exponent, formats
                        )
                        peaks[number] = max(peaks[number], steep)
        self._points = binary_points(graph, peaks)
        self._net_points = self._points.copy()
        for number, (*_, exponent) in self._curves.items():
            self._net_points[number] = fixed.VALUE_BITS - 1 - exponent
        self._factors = np.zeros(graph.parameter_count)
        for owner, unit in units.items():
            self._prepare(owner, unit)

    def _prepare(self, owner: int, unit: float) -> None:
        """Find the factors that turn parameters into codes, but for each row's own scale."""
        graph = self._graph
        spacings = 2.0 ** (self._formats.source_shift - self._points) / unit
        if isinstance(total := graph.groups[owner], WeightedSum):
            sources = [tap.group for tap in total.sources]
            sizes = [graph.groups[source].size for source in sources]
            graph.parameters_of(owner, self._factors)[:] = np.repeat(spacings[sources], sizes)
        for number, reader in self._readers[owner].items():
            bias, gain = graph.parameters_of(number, self._factors)
            bias[:] = 2.0**-self._formats.bias_shift / unit
            gain[:] = spacings[reader.operand.group] if reader.operand else 0

    @property
    def grid(self) -> Array | None:
        """The spacing of the 8-bit copy of each value. At 16 bits there is no such copy."""
        sizes, shift = [group.size for group in self._graph.groups], self._formats.source_shift
        return np.repeat(2.0 ** (shift - self._points), sizes) if shift else None

    def _table(self, number: int) -> Array:
        function, activation, unit, exponent = self._curves[number]
        point = int(self._points[number])
        if self._formats.cordic:
            return cordic.describe(function, unit, point)
        return fit_table(activation.function, unit * 2.0**exponent, point, self._formats)

    def rounded(self, network: Network) -> Network:
        """`network` with the real parameters that its integer form stands for."""
        factors, _ = self._scale(network.parameters)
        codes = np.rint(network.parameters * factors)
        real = np.divide(codes, factors, out=np.zeros_like(codes), where=factors != 0)
        return network.with_parameters(real.astype(network.parameters.dtype))

    def integer(self, network: Network) -> IntegerNetwork:
        graph = self._graph
        factors, shifts = self._scale(network.parameters)
        keys = {number: (curve, self._points[number]) for number, curve in self._curves.items()}
        distinct = {key: number for number, key in sorted(keys.items())}
        tables = [self._table(number) for number in distinct.values()]
        table_numbers = np.full(len(graph.groups), -1)
        for number, group in enumerate(graph.groups):
            if isinstance(group, Mix):
                graph.values_of(number, shifts)[:] = mix_shift(self._points, number, group)
            elif number in keys:
                table_numbers[number] = list(distinct).index(keys[number])
            if graph.values_of(number, shifts).min() < 0:
                raise InputError(
                    f"the weights into group {number} are too large for {self._formats.bits} bits"
                )
        arrays = (
            np.rint(network.parameters * factors),
            shifts,
            self._points,
            np.reshape(tables, (-1, self._formats.segments, 2)),
            table_numbers,
        )
        parameters, shifts, points, entries, numbers = (array.astype(np.int32) for array in arrays)
        return IntegerNetwork(graph, parameters, shifts, points, entries, numbers, self._formats)

    def _scale(self, parameters: Array) -> tuple[Array, Array]:
        """The factor from each parameter to its code, and the shift of each neuron."""
        graph, factors, formats = self._graph, self._factors.copy(), self._formats
        magnitudes = np.abs(parameters) * factors
        shifts = np.zeros(graph.value_offsets[-1], int)
        for owner, readers in self._readers.items():
            weights = None if owner in readers else graph.parameters_of(owner, magnitudes)
            loads = [] if weights is None else [weights.max(axis=1) / limit(formats.bits)]
            # Rounding may raise every term of a sum by half a code.
            columns = 0 if weights is None else weights.shape[1]
            half = np.full(1, 0.5)
            room = max(
                limit(formats.sum_bits)
                - sum_bound(np.full((1, columns), 0.5), half, half, formats)[0],
                1,
            )
            for number in readers:
                bias, gain = graph.parameters_of(number, magnitudes)
                loads += [bias / limit(formats.bias_bits), gain / limit(formats.gain_bits)]
                loads.append(sum_bound(weights, bias, gain, formats) / room)
            lowest_net = min(self._net_points[number] for number in readers)
            finest = lowest_net - formats.source_shift + 2**formats.net_shift_bits - 1
            exponents = np.floor(-np.log2(np.maximum(np.max(loads, axis=0), 2.0**-finest)))
            if weights is not None:
                graph.parameters_of(owner, factors)[:] *= 2.0 ** exponents[:, None]
            for number in readers:
                graph.parameters_of(number, factors)[:] *= 2.0**exponents
                shift = exponents + formats.source_shift - self._net_points[number]
                graph.values_of(number, shifts)[:] = shift
        return factors, shifts
