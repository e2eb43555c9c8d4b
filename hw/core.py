"""The programmable core."""

from amaranth.hdl import ClockDomain, ClockSignal, DomainRenamer, Module, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from potentia.golden import fixed
from potentia.hw import isa
from potentia.hw.array import NeuronArray
from potentia.hw.config import CoreConfig
from potentia.hw.inlet import Inlet
from potentia.hw.isa import WORD_BITS, Action, Bank, Load, Move
from potentia.hw.memory import loading
from potentia.hw.pipeline import NeuronPipeline
from potentia.hw.position import Position
from potentia.hw.readout import Readout
from potentia.hw.ring import SourceRing
from potentia.hw.sequencer import Sequencer
from potentia.hw.staging import staged
from potentia.hw.weights import WeightMemory


def core_ports(bits: int) -> wiring.Signature:
    return wiring.Signature(
        {
            "run": In(1),
            "load": In(Load),
            "samples": In(stream.Signature(isa.sample(bits))),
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
        super().__init__(core_ports(config.bits))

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
        config = self.config
        m.submodules.sequencer = sequencer = Sequencer(config)
        m.submodules.position = position = Position(config)
        m.submodules.inlet = inlet = Inlet(config)
        m.submodules.ring = ring = SourceRing(config.sources, config.formats)
        m.submodules.weights = weights = WeightMemory(config)
        m.submodules.array = array = NeuronArray(config)
        m.submodules.pipeline = pipeline = NeuronPipeline(config)
        m.submodules.readout = readout = Readout(config.results)
        wiring.connect(m, wiring.flipped(self.samples), inlet.samples)
        wiring.connect(m, wiring.flipped(self.results), readout.results)

        load = Signal(Load)
        m.d.comb += [load.eq(self.load), load.index.eq(staged(m, self.load.index, "index"))]
        m.d.comb += load.word.eq(staged(m, self.load.word, "word"))
        m.d.comb += [block.load.eq(load) for block in (sequencer, weights, pipeline)]
        settings = Signal(isa.settings(config), reset_less=True)
        changing = loading(m, load, Bank.SETTINGS)
        names = list(settings.shape().members)
        for index, name in enumerate(names):
            with m.If(changing & (load.index[: ceil_log2(len(names))] == index)):
                m.d.sync += settings[name].eq(load.word)

        def feed(block: wiring.Component, source: object, names: str) -> None:
            m.d.comb += [getattr(block, name).eq(getattr(source, name)) for name in names.split()]

        feed(sequencer, inlet, "has_input last_sample")
        feed(position, sequencer, "move step")
        feed(ring, sequencer, "frame")
        feed(ring, inlet, "channel code")
        feed(weights, sequencer, "column restore offset")
        feed(array, sequencer, "multiply latch")
        feed(pipeline, sequencer, "launch routine rows frame")
        feed(pipeline, readout, "winner is_record")
        feed(readout, position, "length too_long")
        restoring = staged(m, sequencer.restore, "restoring", weights.RESTORE_LATENCY, control=True)
        action, stores = pipeline.action, pipeline.stores.as_value().any()
        m.d.comb += [
            sequencer.next_frame.eq(ring.next_frame),
            sequencer.has_room.eq(readout.has_room),
            sequencer.first_step.eq(position.is_first),
            sequencer.last_step.eq(position.is_last),
            position.settings.eq(settings),
            inlet.settings.eq(settings),
            inlet.busy.eq(pipeline.stores.source),
            inlet.step.eq(sequencer.step),
            inlet.rewind.eq(sequencer.move == Move.REWIND),
            ring.stride.eq(settings.stride),
            ring.address.eq(sequencer.source),
            ring.sample.eq(inlet.write),
            ring.store.eq(pipeline.stores.source),
            ring.store_address.eq(pipeline.source_address),
            ring.result.eq(pipeline.result),
            ring.restore.eq(restoring),
            ring.restored.eq(weights.restored),
            weights.save.eq(sequencer.save & ~position.too_long),
            weights.record.eq(position.record),
            weights.source.eq(ring.source),
            array.weights.eq(weights.weights),
            array.source.eq(ring.source),
            array.turn.eq(pipeline.turn),
            pipeline.total.eq(array.total),
            pipeline.seed.eq(settings.seed),
            pipeline.is_chosen.eq(position.is_chosen),
            readout.value.eq(pipeline.result),
            readout.action.eq(action),
            self.step.eq(sequencer.step),
            self.tracing.eq(
                (stores & (action < Action.IF_WINNER)) | action.matches(Action.RANK, Action.POOL)
            ),
            self.trace.eq(pipeline.result),
        ]
        return m
