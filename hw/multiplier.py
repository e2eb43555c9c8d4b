"""A pipelined multiplier in logic, for when the DSP blocks are all in the array."""

from amaranth.hdl import Cat, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from potentia.hw.staging import staged

Term = tuple[Value, int]
"""A signed value and the power of two that it is worth."""


class Multiplier(wiring.Component):
    """`product = a * b + (addend << addend_shift)`, every cycle, `latency` cycles later.

    The first stage takes `b` two bits at a time; a tree then adds one level per cycle.
    """

    def __init__(self, a_bits: int, b: Shape, addend_bits: int = 0, addend_shift: int = 0) -> None:
        self._addend_shift = addend_shift
        self.latency = self.latency_of(b.width, addend=bool(addend_bits))
        width = max(a_bits + b.width, addend_bits + addend_shift) + bool(addend_bits)
        ports = {"a": In(signed(a_bits)), "b": In(b), "product": Out(signed(width))}
        super().__init__(ports | ({"addend": In(signed(addend_bits))} if addend_bits else {}))

    @staticmethod
    def latency_of(b_bits: int, *, addend: bool = False) -> int:
        return int(1 + ceil_log2(b_bits // 2 + addend))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        terms = [
            (staged(m, self._two_rows(m, bit), f"rows{bit}"), bit)
            for bit in range(0, len(self.b), 2)
        ]
        if "addend" in self.signature.members:
            terms.append((staged(m, self.addend, "addend"), self._addend_shift))
        terms.sort(key=lambda term: term[1])
        for level in range(1, self.latency):
            pairs = [terms[start : start + 2] for start in range(0, len(terms), 2)]
            terms = [
                (staged(m, _add(*pair), f"level{level}_{number}"), pair[0][1])
                for number, pair in enumerate(pairs)
            ]
        m.d.comb += self.product.eq(terms[0][0])
        return m

    def _two_rows(self, m: Module, bit: int) -> Value:
        """`a * b[bit:bit + 2]`. Choosing after the adder lets both share one lookup table a bit."""
        low = Signal(self.a.shape(), name=f"row{bit}")
        m.d.comb += low.eq(Mux(self.b[bit], self.a, 0))
        upper = low[1:].as_signed()
        is_sign = self.b.shape().signed and bit + 2 == len(self.b)
        both = ~(~upper + self.a) if is_sign else upper + self.a
        return Cat(low[0], Mux(self.b[bit + 1], both, upper)).as_signed()


def _add(low: Term, high: Term | None = None) -> Value:
    if high is None:
        return low[0]
    gap = high[1] - low[1]
    return Cat(low[0][:gap], low[0][gap:].as_signed() + high[0]).as_signed()
