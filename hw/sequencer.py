"""The array's instruction stream, which also starts the pipeline's routines."""

from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from potentia.hw.config import CoreConfig
from potentia.hw.fetch import Fetcher
from potentia.hw.isa import ArrayOp, Bank, Load, array_instruction
from potentia.hw.staging import counting, staged


class Sequencer(wiring.Component):
    """Runs a static schedule, and can wait only at an `ENTER`.

    The outputs for the array and `launch` follow their instruction by `LATENCY` cycles.
    """

    LATENCY = 1
    ENTER_CYCLES = 2

    def __init__(self, config: CoreConfig) -> None:
        self._config = config
        super().__init__(
            {
                "load": In(Load),
                "has_input": In(1),
                "input_is_last": In(1),
                "has_room": In(1),
                "next_frame": In(range(config.sources)),
                "frame": Out(range(config.sources)),
                "step": Out(1),
                "multiply": Out(1),
                "latch": Out(1),
                "column": Out(range(config.deep_columns)),
                "source": Out(range(config.sources)),
                "launch": Out(1),
                "routine": Out(range(config.instructions)),
                "rows": Out(range(config.rows)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self._config
        m.submodules.fetcher = fetcher = Fetcher(
            array_instruction(config), config.instructions, Bank.ARRAY_PROGRAM, ArrayOp.ENTER
        )
        op, argument = fetcher.instruction.op, fetcher.instruction.argument

        enter = argument.enter
        ready = (self.has_input | ~enter.takes_input) & (self.has_room | ~enter.reports)
        last_step = Signal()
        m.d.sync += self.step.eq(fetcher.waiting & ready & enter.takes_input)
        with m.If(self.step):
            m.d.sync += [self.frame.eq(self.next_frame), last_step.eq(self.input_is_last)]

        m.d.comb += [
            fetcher.load.eq(self.load),
            fetcher.resume.eq(ready),
            fetcher.jump.eq((op == ArrayOp.JUMP) & ~(argument.jump.unless_last & last_step)),
            fetcher.target.eq(argument.jump.target),
        ]

        multiplying, multiply = op == ArrayOp.MULTIPLY, argument.multiply
        source = (multiply.source + self.frame)[: len(self.source)]
        latch = multiplying & multiply.latch & fetcher.last
        m.d.comb += [
            self.source.eq(counting(m, source, fetcher.first, "address")),
            self.multiply.eq(staged(m, multiplying, "multiplying", control=True)),
            self.latch.eq(staged(m, latch, "latching", control=True)),
        ]
        with m.If(fetcher.waiting):
            m.d.sync += self.column.eq(enter.weights)
        with m.Elif(self.multiply):
            m.d.sync += self.column.eq(self.column + 1)

        m.d.sync += self.launch.eq(fetcher.first & fetcher.instruction.launch)
        with m.If(op == ArrayOp.SELECT):
            m.d.sync += [
                self.routine.eq(argument.select.routine),
                self.rows.eq(argument.select.rows),
            ]
        return m
