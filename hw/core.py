"""The programmable core."""

from amaranth.hdl import ClockDomain, ClockSignal, DomainRenamer, Module, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from potentia.golden import fixed
from potentia.hw.array import NeuronArray
from potentia.hw.config import CoreConfig
from potentia.hw.isa import WORD_BITS, Load, Report, Sample
from potentia.hw.pipeline import NeuronPipeline
from potentia.hw.readout import Readout
from potentia.hw.ring import SourceRing
from potentia.hw.sequencer import Sequencer
from potentia.hw.staging import staged

CORE_PORTS = wiring.Signature(
    {
        "run": In(1),
        "load": In(Load),
        "samples": In(stream.Signature(Sample)),
        "results": Out(stream.Signature(WORD_BITS)),
        "step": Out(1),
        "tracing": Out(1),
        "trace": Out(signed(fixed.VALUE_BITS)),
    }
)


class Core(wiring.Component):
    """Runs any compiled network that fits `config`.

    Write a program through `load` while `run` is low. Raising `run` starts it from the zero
    state. It then takes `samples`, one channel per transfer, and answers each sequence on
    `results` with the outputs, the winner and its margin. For test benches, `step` marks the
    start of each step, and while `tracing` is high `trace` holds a value just computed.
    """

    def __init__(self, config: CoreConfig) -> None:
        self.config = config
        super().__init__(CORE_PORTS)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # One registered reset serves both causes, which keeps it off the critical path.
        m.domains.running = running = ClockDomain(local=True)
        stopped = Signal(init=1)
        m.d.sync += stopped.eq(~self.run)
        m.d.comb += [running.clk.eq(ClockSignal()), running.rst.eq(stopped)]
        m.submodules.blocks = DomainRenamer("running")(self._blocks())
        return m

    def _blocks(self) -> Module:
        m = Module()
        m.submodules.sequencer = sequencer = Sequencer(self.config)
        m.submodules.ring = ring = SourceRing(self.config)
        m.submodules.array = array = NeuronArray(self.config)
        m.submodules.pipeline = pipeline = NeuronPipeline(self.config)
        m.submodules.readout = readout = Readout(self.config.results)
        wiring.connect(m, wiring.flipped(self.samples), ring.samples)
        wiring.connect(m, wiring.flipped(self.results), readout.results)
        load = Signal(Load)
        m.d.comb += [load.eq(self.load), load.index.eq(staged(m, self.load.index, "index"))]
        m.d.comb += load.word.eq(staged(m, self.load.word, "word"))
        m.d.comb += [block.load.eq(load) for block in (sequencer, ring, array, pipeline)]
        m.d.comb += [
            sequencer.has_input.eq(ring.has_input),
            sequencer.input_is_last.eq(ring.input_is_last),
            sequencer.next_frame.eq(ring.next_frame),
            sequencer.has_room.eq(readout.has_room),
            ring.frame.eq(sequencer.frame),
            ring.step.eq(sequencer.step),
            ring.address.eq(sequencer.source),
            ring.store.eq(pipeline.stores.source),
            ring.store_address.eq(pipeline.source_address),
            ring.result.eq(pipeline.result),
            array.column.eq(sequencer.column),
            array.multiply.eq(sequencer.multiply),
            array.latch.eq(sequencer.latch),
            array.source.eq(ring.source),
            array.turn.eq(pipeline.turn),
            pipeline.launch.eq(sequencer.launch),
            pipeline.routine.eq(sequencer.routine),
            pipeline.rows.eq(sequencer.rows),
            pipeline.frame.eq(sequencer.frame),
            pipeline.total.eq(array.total),
            readout.value.eq(pipeline.result),
            readout.report.eq(pipeline.report),
            self.step.eq(sequencer.step),
            self.tracing.eq(pipeline.stores.as_value().any() | (pipeline.report == Report.OUTPUT)),
            self.trace.eq(pipeline.result),
        ]
        return m
