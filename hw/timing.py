"""What the compiler must know of the gateware's timing, derived from the blocks themselves."""

from potentia.hw import pipeline
from potentia.hw.array import NeuronArray
from potentia.hw.fetch import Fetcher
from potentia.hw.inlet import Inlet
from potentia.hw.readout import Readout
from potentia.hw.ring import SourceRing
from potentia.hw.sequencer import Sequencer
from potentia.hw.weights import WeightMemory

# Counted from a cycle of an array instruction.
READS_SOURCE = Sequencer.LATENCY
SUMS_READY = Sequencer.LATENCY + NeuronArray.LATENCY
RESTORE_LAG = WeightMemory.RESTORE_LATENCY
"""Also the idle cycles after a transfer, in which it still has the address counter or the port."""
RESTORES = Sequencer.LATENCY + RESTORE_LAG + SourceRing.WRITE_DELAY
FIRST_ISSUE = Sequencer.LATENCY + Fetcher.JUMP_CYCLES
"""From a launch to the routine's first operation."""

# Counted from the issue of a pipeline operation.
READS_TOTAL = pipeline.READS_TOTAL
READS = {"operand": pipeline.READS_OPERAND, "gate": pipeline.READS_MIX, "base": pipeline.READS_MIX}
WRITES = dict.fromkeys(READS, pipeline.HAS_RESULT)
WRITES["source"] = pipeline.HAS_RESULT + SourceRing.WRITE_DELAY
REPORT_LEAVES = pipeline.HAS_RESULT + Readout.LATENCY
JUDGING = Readout.JUDGE_LATENCY + 1
"""From a JUDGE to the first operation that can depend on it."""

LAUNCH_SPACING = pipeline.HAS_RESULT + 1
HEADER = Sequencer.ENTER_CYCLES + 1
"""An ENTER and a SELECT."""
SHORTEST_SECTION = HEADER + 1
"""By then the conditions of a jump are known."""
JUMP = Fetcher.JUMP_CYCLES
INPUT_CLOSED = Inlet.REOPENS + 1
"""The cycles of a step in which no sample for the next one can usefully be taken."""
