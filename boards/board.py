"""The supported boards."""

from dataclasses import dataclass, field, replace

from potentia.boards.protocol import Identity
from potentia.golden.errors import InputError
from potentia.golden.fixed import arithmetic
from potentia.golden.model import Model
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
    variants: tuple[Identity, ...] = field(default=(), repr=False)
    """The clock and the core for the other word width and activation unit."""

    @property
    def identity(self) -> Identity:
        return Identity(self.clock_hz, self.core)


# The UP5K's four SPRAMs feed eight lanes, and eight block RAMs feed the rest. The clock stays
# under the 50 MHz that the data sheet gives for the DSP blocks, which nextpnr does not time.
_UP5K = CoreConfig(lanes=16, deep_lanes=8, deep_columns=16384, columns=512, family=Family.ICE40)
_UP5K_WIDE = replace(_UP5K, bits=16, lanes=4, deep_lanes=4)
ICEBREAKER = Board(
    name="icebreaker",
    platform="amaranth_boards.icebreaker:ICEBreakerPlatform",
    clock_hz=48_000_000,
    core=_UP5K,
    loader_board="ice40_generic",
    # These keep to the SPRAM's lanes, and spend the DSP blocks that this frees on saving logic.
    variants=(
        Identity(42_000_000, replace(_UP5K, cordic=True, lanes=8)),
        Identity(42_000_000, _UP5K_WIDE),
        Identity(36_000_000, replace(_UP5K_WIDE, cordic=True, instructions=512, rows=256)),
    ),
)
BOARDS = {board.name: board for board in [ICEBREAKER]}


def find_board(
    board: str | Board, model: Model | None = None, bits: int | None = None, unit: str | None = None
) -> Board:
    """The board with its core for that width and unit, which default to the model's."""
    if isinstance(board, str):
        if board.lower() not in BOARDS:
            raise InputError(f"unknown board {board!r}; choose from {', '.join(BOARDS)}")
        board = BOARDS[board.lower()]
    usual = model.integer.formats if model else board.core.formats
    formats = arithmetic(bits or usual.bits, unit or usual.unit)
    for variant in (board.identity, *board.variants):
        if variant.core.formats == formats:
            return replace(board, clock_hz=variant.clock_hz, core=variant.core, variants=())
    raise InputError(f"the {board.name} has no core for {formats}")
