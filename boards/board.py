"""The supported boards."""

from dataclasses import dataclass

from potentia.boards.protocol import Identity
from potentia.golden.errors import InputError
from potentia.hw.config import CoreConfig, Family


@dataclass(frozen=True)
class Board:
    name: str
    platform: str
    """The amaranth-boards class, as `module:name`."""
    clock_hz: int
    core: CoreConfig
    loader_board: str
    """What openFPGALoader calls the board."""

    @property
    def identity(self) -> Identity:
        return Identity(self.clock_hz, self.core)


# The UP5K's four SPRAMs feed eight lanes, and eight block RAMs feed the rest. The clock stays
# under the 50 MHz that the data sheet gives for the DSP blocks, which nextpnr does not time.
ICEBREAKER = Board(
    name="icebreaker",
    platform="amaranth_boards.icebreaker:ICEBreakerPlatform",
    clock_hz=48_000_000,
    core=CoreConfig(lanes=16, deep_lanes=8, deep_columns=16384, columns=512, family=Family.ICE40),
    loader_board="ice40_generic",
)
BOARDS = {board.name: board for board in [ICEBREAKER]}


def find_board(board: str | Board) -> Board:
    if isinstance(board, Board):
        return board
    if board.lower() not in BOARDS:
        raise InputError(f"unknown board {board!r}; choose from {', '.join(BOARDS)}")
    return BOARDS[board.lower()]
