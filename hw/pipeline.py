"""The neuron pipeline: one fused operation per cycle, with its instructions and its operands."""

from amaranth.hdl import Module, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from potentia.golden import fixed
from potentia.hw import isa
from potentia.hw.config import CoreConfig
from potentia.hw.fetch import Fetcher, Follower
from potentia.hw.isa import Bank, IssueOp, Load
from potentia.hw.lookup import LookupUnit
from potentia.hw.memory import LoadedRam, Ram
from potentia.hw.mixer import Mixer
from potentia.hw.net import NetInput
from potentia.hw.staging import counting, staged

# The cycle, counted from an operation's issue, in which each thing happens.
READS_OPERAND = 1
READS_TOTAL = READS_OPERAND + 1 + NetInput.TOTAL_DELAY
HAS_NET = READS_OPERAND + 1 + NetInput.LATENCY
READS_MIX = HAS_NET + LookupUnit.LATENCY - 1
HAS_RESULT = READS_MIX + 1 + Mixer.LATENCY


class NeuronPipeline(wiring.Component):
    """Runs the routine at `routine` on `launch`. It never stalls and checks no hazard.

    Launches must be more than `HAS_RESULT` cycles apart. `frame` is taken at the launch, so the
    routine's results land in their own step's part of the source ring.
    """

    def __init__(self, config: CoreConfig) -> None:
        self._config = config
        super().__init__(
            {
                "load": In(Load),
                "launch": In(1),
                "routine": In(range(config.instructions)),
                "rows": In(range(config.rows)),
                "frame": In(range(config.sources)),
                "total": In(signed(fixed.SUM_BITS)),
                "turn": Out(1),
                "result": Out(signed(fixed.VALUE_BITS)),
                "stores": Out(isa.Stores),
                "report": Out(isa.Report),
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
        frame = Signal.like(self.frame, name="launched_frame", reset_less=True)
        with m.If(self.launch):
            m.d.sync += [routine.eq(self.routine), frame.eq(self.frame)]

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
        first = staged(m, fetcher.first, "first_mix", READS_MIX - 2, control=True)
        jump = staged(m, self.launch, "jump_mix", READS_MIX - 2, control=True)
        mixes = follow("mixes", isa.mix_instruction(config), Bank.MIX_PROGRAM, first, jump)
        self._mix(m, mixes, value, banks["gate"], banks["base"])

        first = staged(m, first, "first_store", HAS_RESULT - READS_MIX, control=True)
        jump = staged(m, jump, "jump_store", HAS_RESULT - READS_MIX, control=True)
        stores = follow("storer", isa.store_instruction(config), Bank.STORE_PROGRAM, first, jump)
        address = self._store(m, stores, frame)

        for name, bank in banks.items():
            m.submodules[f"{name}_bank"] = bank
            m.d.comb += [bank.write.eq(self.stores[name]), bank.write_address.eq(address)]
            m.d.comb += bank.write_data.eq(self.result)
        return m

    def _neurons(self, m: Module, fetcher: Fetcher, operands: Ram) -> Value:
        issue = fetcher.instruction
        m.submodules.row_memory = rows = LoadedRam(isa.Row, self._config.rows, Bank.ROWS)
        m.submodules.net_input = net = NetInput()
        m.submodules.activation = activation = LookupUnit(self._config.tables)

        operates = issue.op.matches(IssueOp.NEURON, IssueOp.SUMMED)
        row = Signal.like(rows.address, name="row", reset_less=True)
        row_done = staged(m, operates & (fetcher.last | ~issue.one_row), "row_done")
        with m.If(self.launch):
            m.d.sync += row.eq(self.rows)
        with m.Elif(row_done):
            m.d.sync += row.eq(row + 1)

        turns = staged(
            m, issue.op.matches(IssueOp.TURN, IssueOp.SUMMED), "turns", READS_OPERAND + 1
        )
        m.d.comb += [
            rows.load.eq(self.load),
            rows.address.eq(row),
            operands.address.eq(counting(m, issue.operand, fetcher.first, "operand_address")),
            net.row.eq(rows.data),
            net.operand.eq(operands.data),
            net.summed.eq(turns),
            net.wraps.eq(staged(m, issue.wraps, "wraps", READS_OPERAND + 1)),
            net.total.eq(self.total),
            self.turn.eq(staged(m, turns, "turning", NetInput.TOTAL_DELAY)),
            activation.load.eq(self.load),
            activation.net.eq(net.net),
            activation.looks_up.eq(staged(m, issue.looks_up, "looks_up", HAS_NET)),
            activation.table.eq(staged(m, issue.table, "table", HAS_NET)),
        ]
        return activation.value

    def _mix(self, m: Module, mixes: Follower, value: Value, gates: Ram, bases: Ram) -> None:
        m.submodules.mixer = mixer = Mixer()
        mix, fresh = mixes.instruction, staged(m, mixes.first, "fresh_mix", control=True)
        m.d.comb += [
            gates.address.eq(counting(m, mix.gate, fresh, "gate_address")),
            bases.address.eq(counting(m, mix.base, fresh, "base_address")),
            mixer.value.eq(value),
            mixer.gate.eq(gates.data),
            mixer.base.eq(bases.data),
            self.result.eq(mixer.result),
        ]
        for name in ("gated", "based", "blend", "shift"):
            m.d.comb += getattr(mixer, name).eq(staged(m, mix[name], name, 2))

    def _store(self, m: Module, stores: Follower, launched_frame: Value) -> Value:
        store, fresh = stores.instruction, staged(m, stores.first, "fresh_store", control=True)
        address = counting(m, store.address, fresh, "store_address")
        with m.If(fresh):
            m.d.sync += [self.stores.eq(store.stores), self.report.eq(store.report)]
        frame = Signal.like(launched_frame, name="store_frame", reset_less=True)
        with m.If(staged(m, stores.jump, "new_frame", control=True)):
            m.d.sync += frame.eq(launched_frame)
        m.d.comb += self.source_address.eq(address + frame)
        return address
