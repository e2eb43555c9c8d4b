"""A board's real top level in Verilator, behind a pseudo-terminal."""

import contextlib
import ctypes
import os
import select
import sys
import threading
from pathlib import Path
from typing import Self

import numpy as np

from potentia.boards.board import Board
from potentia.boards.design import board_files
from potentia.boards.protocol import BAUD, BITS_PER_BYTE
from potentia.golden.types import Progress, no_progress
from potentia.sim.line import Line
from potentia.sim.verilator import compile_design

SLICE_BYTES = 64
"""The line time simulated between two looks at the terminal."""
DOZE_AFTER_CYCLES = 500_000
DOZE_SECONDS = 0.1
HOST_BUFFER_BYTES = 65536


def board_library(board: Board, progress: Progress = no_progress) -> Path:
    files = [*board_files(board), *Path(__file__).parent.glob("emulated_board.*")]
    sources = {
        file.name: file.read_text()
        for file in sorted(files, key=lambda file: file.name)
        if file.suffix != ".pcf"
    }
    # The compiler's C++ library may be newer than the one that Python has loaded.
    link = "-shared -static-libstdc++ -static-libgcc" if sys.platform == "linux" else "-shared"
    return compile_design(
        "emulated_board", sources, ["-CFLAGS", "-fPIC", "-LDFLAGS", link], progress
    )


class Circuit:
    """The powered board and the wires to it. Time passes only in `exchange`."""

    def __init__(
        self, board: Board, progress: Progress = no_progress, *, baud: float = BAUD
    ) -> None:
        self._library = ctypes.CDLL(str(board_library(board, progress)))
        self._library.power_on.restype = ctypes.c_void_p
        self._board = ctypes.c_void_p(self._library.power_on())
        self._slice = round(SLICE_BYTES * BITS_PER_BYTE * board.clock_hz / BAUD)
        self.line = Line(board.clock_hz / baud)
        self.cycles = 0
        self.red = self.green = False
        self.exchange()  # the power-on reset

    def power_off(self) -> None:
        self._library.power_off(self._board)

    @property
    def wants_bytes(self) -> bool:
        return self.line.backlog < self._slice

    def exchange(self) -> bytes:
        """Run for one slice of time, and return the bytes that the board sent."""
        rx, tx = self.line.drive(self._slice), np.empty(self._slice, np.uint8)
        leds = self._library.advance(self._board, rx.ctypes, tx.ctypes, ctypes.c_size_t(len(rx)))
        self.red, self.green = bool(leds & 1), bool(leds & 2)
        self.cycles += len(rx)
        return self.line.listen(tx)


class Emulator:
    """Runs a board in the background. Open `port` as if it were the real one."""

    def __init__(
        self, board: Board, progress: Progress = no_progress, *, baud: float = BAUD
    ) -> None:
        import tty  # not on Windows, where the rest of Potentia still imports

        self.circuit = Circuit(board, progress, baud=baud)
        self._board_end, self._host_end = os.openpty()
        tty.setraw(self._host_end)
        os.set_blocking(self._board_end, False)
        self.port = os.ttyname(self._host_end)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def cycles(self) -> int:
        """Simulated time."""
        return self.circuit.cycles

    def wait(self) -> None:
        """Block for as long as the board runs."""
        self._stopping.wait()

    def close(self) -> None:
        if not self._stopping.is_set():
            self._stopping.set()
            self._thread.join()
            self.circuit.power_off()
            os.close(self._board_end)
            os.close(self._host_end)

    def _serve(self) -> None:
        circuit, unread, active = self.circuit, b"", 0
        while not self._stopping.is_set():
            # A quiet board keeps running, but slowly, so that it does not hog a processor.
            pause = DOZE_SECONDS * (circuit.cycles - active > DOZE_AFTER_CYCLES)
            if circuit.wants_bytes and select.select([self._board_end], [], [], pause)[0]:
                circuit.line.queue(os.read(self._board_end, 2 * SLICE_BYTES))
            busy = circuit.line.backlog
            sent = circuit.exchange()
            if busy or sent:
                active = circuit.cycles
            # Like a real bridge, it loses bytes when nobody reads them.
            if unread := (unread + sent)[:HOST_BUFFER_BYTES]:
                with contextlib.suppress(BlockingIOError):
                    unread = unread[os.write(self._board_end, unread) :]
