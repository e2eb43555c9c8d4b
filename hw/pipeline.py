"""The neuron pipeline: one fused operation per cycle, with its instructions and its operands."""

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from potentia.golden import fixed
from potentia.hw import isa
from potentia.hw.config import CoreConfig
from potentia.hw.cordic import CordicUnit
from potentia.hw.fetch import Fetcher, Follower
from potentia.hw.isa import Action, Bank, Base, IssueOp, Load
from potentia.hw.lookup import LookupUnit
from potentia.hw.memory import LoadedRam, Ram
from potentia.hw.mixer import Mixer
from potentia.hw.net import NetInput
from potentia.hw.noise import NoiseSource
from potentia.hw.staging import counting, staged


class Stages:
    """The cycle, counted from an operation's issue, in which each thing happens."""

    def __init__(self, config: CoreConfig) -> None:
        activation, self.lookup_interval = LookupUnit.latency_of(config.formats), 1
        if config.cordic:
            activation = CordicUnit.latency_of(config.bits, folded=config.folded)
            self.lookup_interval = CordicUnit.interval_of(config.bits, folded=config.folded)
        self.reads_operand = 1
        self.reads_total = self.reads_operand + 1 + NetInput.total_delay_of(config.formats)
        self.has_net = self.reads_total + NetInput.AFTER_TOTAL
        self.reads_mix = self.has_net + activation - 1
        self.has_result = self.reads_mix + 1 + Mixer.LATENCY


class NeuronPipeline(wiring.Component):
    """Runs the routine at `routine` on `launch`. It never stalls and checks no hazard.

    Launches must be more than `has_result` cycles apart. `frame` and `is_chosen` are taken at the
    launch, so a routine that runs on into the next step still sees its own.
    """

    def __init__(self, config: CoreConfig) -> None:
        self._config, self._stages = config, Stages(config)
        super().__init__(
            {
                "load": In(Load),
                "launch": In(1),
                "routine": In(range(config.instructions)),
                "rows": In(range(config.rows)),
                "frame": In(range(config.sources)),
                "is_chosen": In(1),
                "seed": In(16),
                "winner": In(range(config.results)),
                "is_record": In(1),
                "total": In(signed(config.formats.sum_bits)),
                "turn": Out(1),
                "result": Out(signed(fixed.VALUE_BITS)),
                "stores": Out(isa.Stores),
                "action": Out(Action),
                "source_address": Out(range(config.sources)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self._config
        m.submodules.fetcher = fetcher = Fetcher(
            isa.issue_instruction(config), config.instructions, Bank.ISSUE_PROGRAM, IssueOp.STOP
        )
        m.d.comb += [
            fetcher.load.eq(self.load),
            fetcher.jump.eq(self.launch),
            fetcher.target.eq(self.routine),
        ]
        routine = Signal.like(self.routine, name="launched_routine", reset_less=True)
        step = Signal(len(self.frame) + 1, name="launched_step", reset_less=True)
        with m.If(self.launch):
            m.d.sync += [routine.eq(self.routine), step.eq(Cat(self.frame, self.is_chosen))]

        banks = {
            name: Ram(self.result.shape(), config.operands) for name in ("operand", "gate", "base")
        }
        value = self._neurons(m, fetcher, banks["operand"])

        def follow(
            name: str, layout: data.Layout, bank: int, first: Value, jump: Value
        ) -> Follower:
            m.submodules[name] = follower = Follower(layout, config.instructions, bank)
            m.d.comb += [follower.load.eq(self.load), follower.target.eq(routine)]
            m.d.comb += [follower.first.eq(first), follower.jump.eq(jump)]
            return follower

        # A follower reads two cycles before the addresses that it supplies are due.
        first = staged(m, fetcher.first, "first_mix", self._stages.reads_mix - 2, control=True)
        jump = staged(m, self.launch, "jump_mix", self._stages.reads_mix - 2, control=True)
        mixes = follow("mixes", isa.mix_instruction(config), Bank.MIX_PROGRAM, first, jump)
        self._mix(m, mixes, value, banks["gate"], banks["base"])

        first = staged(
            m, first, "first_store", self._stages.has_result - self._stages.reads_mix, control=True
        )
        jump = staged(
            m, jump, "jump_store", self._stages.has_result - self._stages.reads_mix, control=True
        )
        stores = follow("storer", isa.store_instruction(config), Bank.STORE_PROGRAM, first, jump)
        action = staged(
            m, mixes.instruction.action, "action", self._stages.has_result - self._stages.reads_mix
        )
        address, allowed = self._store(m, stores, step, action)

        for name, bank in banks.items():
            m.submodules[f"{name}_bank"] = bank
            m.d.comb += [bank.write.eq(self.stores[name] & allowed), bank.write_address.eq(address)]
            m.d.comb += bank.write_data.eq(self.result)
        return m

    def _neurons(self, m: Module, fetcher: Fetcher, operands: Ram) -> Value:
        issue, config = fetcher.instruction, self._config
        m.submodules.row_memory = rows = LoadedRam(isa.row(config.formats), config.rows, Bank.ROWS)
        m.submodules.net_input = net = NetInput(config.formats, dsp=config.spare_dsps)
        m.submodules.activation = activation = (
            CordicUnit(config.bits, config.tables, folded=config.folded)
            if config.cordic
            else LookupUnit(config.formats, config.tables)
        )

        operates = issue.op.matches(IssueOp.NEURON, IssueOp.SUMMED)
        row = Signal.like(rows.address, name="row", reset_less=True)
        row_done = staged(m, operates & (fetcher.last | ~issue.one_row), "row_done")
        with m.If(self.launch):
            m.d.sync += row.eq(self.rows)
        with m.Elif(row_done):
            m.d.sync += row.eq(row + 1)

        turns = staged(
            m,
            issue.op.matches(IssueOp.TURN, IssueOp.SUMMED),
            "turns",
            self._stages.reads_operand + 1,
        )
        m.d.comb += [
            rows.load.eq(self.load),
            rows.address.eq(row),
            operands.address.eq(counting(m, issue.operand, fetcher.first, "operand_address")),
            net.row.eq(rows.data),
            net.operand.eq(operands.data),
            net.summed.eq(turns),
            net.wraps.eq(staged(m, issue.wraps, "wraps", self._stages.reads_operand + 1)),
            net.total.eq(self.total),
            self.turn.eq(staged(m, turns, "turning", net.total_delay)),
            activation.load.eq(self.load),
            activation.net.eq(net.net),
            activation.looks_up.eq(
                staged(m, issue.looks_up & operates, "looks_up", self._stages.has_net)
            ),
            activation.table.eq(staged(m, issue.table, "table", self._stages.has_net)),
        ]
        return activation.value

    def _mix(self, m: Module, mixes: Follower, value: Value, gates: Ram, bases: Ram) -> None:
        m.submodules.mixer = mixer = Mixer(dsp=self._config.spare_dsps)
        m.submodules.noise = noise = NoiseSource()
        mix, fresh = mixes.instruction, staged(m, mixes.first, "fresh_mix", control=True)
        m.d.comb += [
            gates.address.eq(counting(m, mix.gate, fresh, "gate_address", by=~mix.one_gate)),
            bases.address.eq(counting(m, mix.base, fresh, "base_address")),
            noise.seed.eq(self.seed),
            noise.draw.eq(staged(m, mix.adds == Base.NOISE, "draw", 2)),
            noise.restart.eq(staged(m, mix.adds == Base.RESEED, "restart", 2)),
            mixer.value.eq(value),
            mixer.gate.eq(gates.data),
            mixer.base.eq(bases.data),
            mixer.based.eq(staged(m, mix.adds == Base.BANK, "based", 2)),
            mixer.offset.eq(Mux(noise.draw, noise.value, 0)),
            self.result.eq(mixer.result),
        ]
        for name in ("gated", "blend", "shift"):
            m.d.comb += getattr(mixer, name).eq(staged(m, mix[name], name, 2))

    def _store(
        self, m: Module, stores: Follower, launched_step: Value, action: Value
    ) -> tuple[Value, Value]:
        """The address in the banks, and whether the action allows the write."""
        store, fresh = stores.instruction, staged(m, stores.first, "fresh_store", control=True)
        address = counting(m, store.address, fresh, "store_address")
        with m.If(fresh):
            m.d.sync += [self.stores.eq(store.stores), self.action.eq(action)]
        step = Signal.like(launched_step, name="store_step", reset_less=True)
        with m.If(staged(m, stores.jump, "new_step", control=True)):
            m.d.sync += step.eq(launched_step)
        frame, is_chosen = step[:-1], step[-1]
        m.d.comb += self.source_address.eq(address + frame)

        element = counting(m, Const(0, len(self.winner)), stores.first, "element")
        allowed = Signal(reset_less=True)
        m.d.sync += allowed.eq(1)
        conditions = {
            Action.IF_WINNER: element == self.winner,
            Action.IF_RECORD: self.is_record,
            Action.IF_CHOSEN: is_chosen,
        }
        for conditional, holds in conditions.items():
            with m.If(action == conditional):
                m.d.sync += allowed.eq(holds)
        return address, allowed
