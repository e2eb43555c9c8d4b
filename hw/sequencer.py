"""The array's instruction stream, which also starts the pipeline's routines."""

from amaranth.hdl import Cat, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from potentia.hw.config import CoreConfig
from potentia.hw.fetch import Fetcher
from potentia.hw.isa import RECORD_SOURCES, ArrayOp, Bank, Load, Move, Until, array_instruction
from potentia.hw.staging import counting, staged


class Sequencer(wiring.Component):
    """Runs a static schedule, and can wait only at an `ENTER`.

    Its outputs follow their instruction by `LATENCY` cycles. `source` counts on through idle
    cycles. The three conditions of a jump are read a cycle ahead of it.
    """

    LATENCY = 1
    ENTER_CYCLES = 2

    def __init__(self, config: CoreConfig) -> None:
        self._config = config
        super().__init__(
            {
                "load": In(Load),
                "has_input": In(1),
                "has_room": In(1),
                "last_sample": In(1),
                "first_step": In(1),
                "last_step": In(1),
                "next_frame": In(range(config.sources)),
                "frame": Out(range(config.sources)),
                "step": Out(1),
                "move": Out(Move),
                "multiply": Out(1),
                "latch": Out(1),
                "column": Out(range(config.deep_columns)),
                "source": Out(range(config.sources)),
                "save": Out(1),
                "restore": Out(1),
                "offset": Out(range(RECORD_SOURCES)),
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
        m.d.sync += self.step.eq(fetcher.waiting & ready & enter.takes_input)
        m.d.sync += self.move.eq(Mux(fetcher.waiting & ready, enter.move, Move.STAY))
        with m.If(self.move.matches(Move.FORWARD, Move.BACKWARD)):
            m.d.sync += self.frame.eq(self.next_frame)

        # A jump is decided while it is being fetched, which keeps the decision off the long path.
        ends = Cat(getattr(self, until.name.lower()) if until else 0 for until in Until)
        upcoming = fetcher.upcoming
        taken = (upcoming.op == ArrayOp.JUMP) & ~ends.bit_select(upcoming.argument.jump.until, 1)
        m.d.comb += [
            fetcher.load.eq(self.load),
            fetcher.resume.eq(ready),
            fetcher.jump.eq(fetcher.first & staged(m, taken, "taken")),
            fetcher.target.eq(argument.jump.target),
        ]

        # Multiplying and transferring keep their source address in the same bits.
        source = (argument.multiply.source + self.frame)[: len(self.source)]
        latch = (op == ArrayOp.MULTIPLY) & argument.multiply.latch & fetcher.last
        m.d.comb += [
            self.source.eq(counting(m, source, fetcher.first & (op != ArrayOp.IDLE), "address")),
            self.offset.eq(counting(m, argument.transfer.offset, fetcher.first, "byte")),
        ]
        m.d.sync += [
            self.multiply.eq(op == ArrayOp.MULTIPLY),
            self.latch.eq(latch),
            self.save.eq(op == ArrayOp.SAVE),
            self.restore.eq(op == ArrayOp.RESTORE),
            self.launch.eq(fetcher.first & fetcher.instruction.launch),
        ]
        with m.If(fetcher.waiting):
            m.d.sync += self.column.eq(enter.weights)
        with m.Elif(self.multiply):
            m.d.sync += self.column.eq(self.column + 1)
        with m.If(op == ArrayOp.SELECT):
            m.d.sync += [
                self.routine.eq(argument.select.routine),
                self.rows.eq(argument.select.rows),
            ]
        return m
