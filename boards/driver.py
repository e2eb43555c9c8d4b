"""The host driver. It treats an emulated board and a real one alike."""

import contextlib
import errno
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
import serial

from potentia.boards import packets, protocol
from potentia.boards.channel import TRIES, Channel, LostTrackError
from potentia.boards.protocol import Identity
from potentia.golden import fixed
from potentia.golden.dataset import Dataset
from potentia.golden.errors import BoardError
from potentia.golden.integer import IntegerNetwork
from potentia.golden.model import Model, Recognition
from potentia.golden.types import Array, Progress, no_progress
from potentia.hw.compiler import compile_network
from potentia.hw.program import Program
from potentia.hw.readout import signed_results

Result = TypeVar("Result")
PROBE_STEPS = 3


@dataclass(frozen=True)
class Loaded:
    bytes: int
    """Sent over the line."""
    seconds: float
    digest: int


class Device:
    """A board on a serial port. Use it in a `with` block, or call `close`."""

    def __init__(self, port: str, progress: Progress = no_progress) -> None:
        self.port, self._progress = port, progress
        with self._naming_port():
            self._line = serial.Serial(
                port, protocol.BAUD, timeout=0.05, write_timeout=5, exclusive=True
            )
            try:
                # Only Linux's USB bridges have this mode.
                with contextlib.suppress(ValueError, NotImplementedError, AttributeError):
                    self._line.set_low_latency_mode(True)
                self._channel = Channel(self._line)
                self.identity, _ = self._attempt(self._identify)
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._line.close()

    def load(self, model: Model) -> Loaded:
        """Load `model`, then check its hash and its answer to a probe sequence."""
        program = compile_network(model.integer, self.identity.core)
        began, sent = time.perf_counter(), self._channel.bytes_sent
        with self._naming_port():
            self._attempt(lambda: self._load(program))
        digest = packets.image_digest(program.image)
        return Loaded(self._channel.bytes_sent - sent, time.perf_counter() - began, digest)

    def run(self, model: Model, data: Dataset) -> Recognition:
        """Recognise sequences on the board, first loading `model` if it holds another."""
        return model.interpret(self.results(model.integer, model.samples(data)), data)

    def results(self, network: IntegerNetwork, sequences: Sequence[Array]) -> Array:
        """The chip's reports on sequences of samples, as the integer model gives them."""
        program = compile_network(network, self.identity.core)
        program.admit(sequences)
        done: list[Array] = []

        def resume() -> None:
            if self._identify()[1] != packets.image_digest(program.image):
                self._load(program)
            for result in self._stream(program, sequences[len(done) :]):
                done.append(result)
                self._progress("Recognising on the board", len(done), len(sequences))

        with self._naming_port():
            self._attempt(resume, advance=done.__len__)
        return np.concatenate(done)

    def _attempt(self, work: Callable[[], Result], advance: Callable[[], int] = int) -> Result:
        """Do `work` on a freshly opened link, and again for as long as that gets anywhere."""
        failures, reached = 0, advance()
        while True:
            self._channel.open()
            try:
                return work()
            except LostTrackError:
                failures, reached = (failures if advance() == reached else 0) + 1, advance()
                if failures == TRIES:
                    raise

    def _identify(self) -> tuple[Identity, int]:
        replies = list(self._channel.exchange([packets.IDENTIFY], Identity.WORDS))
        words = [word for reply in replies for word in reply.words]
        return Identity.from_words(words), replies[-1].digest

    def _load(self, program: Program) -> None:
        self._progress("Loading the model", 0, 1)
        *_, reply = self._channel.exchange([*packets.load_packets(program.image), packets.PING], 1)
        if reply.digest != packets.image_digest(program.image):
            raise LostTrackError("the board does not hold what was loaded")
        graph, bits = program.network.graph, program.config.bits
        limit = fixed.limit(bits)
        steps = min(max(PROBE_STEPS, graph.decision.step), program.most_samples or PROBE_STEPS)
        probe = [
            np.random.default_rng(0).integers(-limit, limit, (steps, graph.inputs), f"int{bits}")
        ]
        (answer,) = self._stream(program, probe)
        if not np.array_equal(answer, program.network.results(probe)):
            # Do not leave a model on the board that the next run would take for verified.
            list(self._channel.exchange([*packets.load_packets({}), packets.PING], 1))
            raise BoardError("the board's answer to a probe differs from the integer model's")
        self._progress("Loading the model", 1, 1)

    def _stream(self, program: Program, sequences: Sequence[Array]) -> Iterator[Array]:
        """The reports on each sequence in turn."""
        digest, graph = packets.image_digest(program.image), program.network.graph
        sizes = deque(program.report_words * graph.reports(len(samples)) for samples in sequences)
        samples = packets.sample_packets(program, sequences, self.identity.clock_hz)
        words: list[int] = []
        for reply in self._channel.exchange([packets.start_packet(digest), *samples], sum(sizes)):
            if reply.digest != digest:
                raise LostTrackError("the board no longer holds the model")
            words += reply.words
            while sizes and len(words) >= sizes[0]:
                yield signed_results(words[: sizes[0]], program.report_words)
                del words[: sizes.popleft()]

    @contextlib.contextmanager
    def _naming_port(self) -> Iterator[None]:
        try:
            yield
        except BoardError as error:
            raise BoardError(f"{self.port}: {error}") from error
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else str(error)
            cause = "another program is using the port" if error.errno == errno.EAGAIN else cause
            raise BoardError(f"{self.port}: {cause}") from error
