"""Block RAM with one port for writing and one for reading."""

from amaranth.hdl import Module, Shape, ShapeLike, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from potentia.hw.isa import WORD_BITS, Load
from potentia.hw.staging import staged


def columns_of(shape: ShapeLike) -> int:
    """The 16-bit columns that a word of `shape` is loaded as."""
    return int(-(-Shape.cast(shape).width // WORD_BITS))


def loading(m: Module, load: Load, bank: int) -> Value:
    """High in the cycle in which `load.index` and `load.word` are meant for `bank`."""
    return staged(m, load.valid & (load.bank == bank), f"loading{bank}")


class Ram(wiring.Component):
    """Reading takes one cycle, and the result is undefined if that word is being written."""

    def __init__(self, shape: ShapeLike, depth: int) -> None:
        self._shape, self._depth = shape, depth
        super().__init__(
            {
                "write": In(1),
                "write_address": In(range(depth)),
                "write_data": In(shape),
                "read": In(1, init=1),
                "address": In(range(depth)),
                "data": Out(shape),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.cells = cells = memory.Memory(
            shape=self._shape, depth=self._depth, init=[], attrs={"no_rw_check": 1}
        )
        writer, reader = cells.write_port(), cells.read_port()
        m.d.comb += [
            writer.en.eq(self.write),
            writer.addr.eq(self.write_address),
            writer.data.eq(self.write_data),
            reader.en.eq(self.read),
            reader.addr.eq(self.address),
            self.data.eq(reader.data),
        ]
        return m


class LoadedRam(wiring.Component):
    """A memory that the host fills, one 16-bit column per bank. Reading takes one cycle."""

    def __init__(self, shape: ShapeLike, depth: int, bank: int) -> None:
        self._shape, self._depth, self._bank = shape, depth, int(bank)
        super().__init__(
            {
                "load": In(Load),
                "read": In(1, init=1),
                "address": In(range(depth)),
                "data": Out(shape),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word = Signal(Shape.cast(self._shape).width)
        m.d.comb += self.data.eq(word)
        for column in range(columns_of(self._shape)):
            bits = word[column * WORD_BITS : (column + 1) * WORD_BITS]
            m.submodules[f"column{column}"] = ram = Ram(len(bits), self._depth)
            m.d.comb += [
                ram.write.eq(loading(m, self.load, self._bank + column)),
                ram.write_address.eq(self.load.index),
                ram.write_data.eq(self.load.word),
                ram.read.eq(self.read),
                ram.address.eq(self.address),
                bits.eq(ram.data),
            ]
        return m


def delay_line(m: Module, value: Value, name: str, cycles: int) -> Value:
    """`value`, `cycles` later, through a RAM. It must be more than two cycles."""
    m.submodules[name] = ram = Ram(len(value), 1 << cycles.bit_length())
    m.d.sync += [ram.address.eq(ram.address + 1), ram.write_address.eq(ram.address + cycles)]
    m.d.comb += [ram.write.eq(1), ram.write_data.eq(value)]
    return ram.data
