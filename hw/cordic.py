"""The activation unit as CORDIC, behind the lookup unit's interface."""

from amaranth.hdl import Array, Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring

from potentia.golden import cordic, fixed
from potentia.golden.cordic import Finish, Geometry
from potentia.hw.isa import Bank
from potentia.hw.lookup import activation_ports
from potentia.hw.memory import delay_line, loading
from potentia.hw.staging import staged

Vector = tuple[Value, Value, Value]


class Function(data.Struct):
    geometry: Geometry
    finish: Finish
    shift: cordic.SHIFT_BITS


def _plus_or_minus(value: Value, term: Value, minus: Value) -> Value:
    """One adder either way."""
    flipped = (term ^ minus.replicate(len(term)).as_signed()).as_signed()
    return (Cat(1, value).as_signed() + Cat(minus, flipped).as_signed())[
        1 : len(value) + 1
    ].as_signed()


def _turned(vector: Vector, shifted: Vector, clockwise: Value, circular: Value) -> Vector:
    """One step. `shifted` holds x and y shifted, and the step's angle."""
    (x, y, z), (small_x, small_y, angle) = vector, shifted
    return (
        _plus_or_minus(x, small_y, clockwise ^ circular),
        _plus_or_minus(y, small_x, clockwise),
        _plus_or_minus(z, angle, ~clockwise),
    )


class CordicUnit(wiring.Component):
    """`value = functions[table](net)`, or `net` itself, `latency` cycles later.

    Unrolled, it takes a value every cycle. `folded` onto one stage, it takes one to evaluate every
    `interval` cycles, and any number to pass through.
    """

    def __init__(self, bits: int, tables: int, *, folded: bool) -> None:
        self._design, self._tables, self._folded = cordic.design(bits), tables, folded
        self._rotations = sum(not step.divides for step in self._design.steps)
        super().__init__(activation_ports(tables))

    @staticmethod
    def latency_of(bits: int, *, folded: bool) -> int:
        """Two cycles to start, the steps with a pause between their phases, three to finish."""
        return 2 + (len(cordic.design(bits).steps) + 1) * (1 + folded) + 3

    @classmethod
    def interval_of(cls, bits: int, *, folded: bool) -> int:
        return cls.latency_of(bits, folded=True) - 3 if folded else 1

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design = self._design
        functions = [
            Signal(Function, name=f"function{n}", reset_less=True) for n in range(self._tables)
        ]
        kinds, shifts = (loading(m, self.load, Bank.TABLES + column) for column in range(2))
        for number, each in enumerate(functions):
            with m.If(self.load.index[: len(self.table)] == number):
                with m.If(kinds):
                    m.d.sync += Cat(each.geometry, each.finish).eq(self.load.word)
                with m.If(shifts):
                    m.d.sync += each.shift.eq(self.load.word)
        function = Function(
            staged(m, Array(each.as_value() for each in functions)[self.table], "function")
        )
        net, looks_up = (
            staged(m, self.net, "net"),
            staged(m, self.looks_up, "looks_up", control=True),
        )

        shape = signed(design.point + 2)
        start = [Signal(shape, name=f"start_{name}") for name in "xyz"]
        with m.Switch(
            Cat(net[cordic.FINE_BITS :] ^ 2 ** (cordic.COARSE_BITS - 1), function.geometry)
        ):
            for number, (x, y) in enumerate(vector for table in design.starts for vector in table):
                with m.Case(number):
                    m.d.comb += [start[0].eq(x), start[1].eq(y)]
        fine = Cat(net[: cordic.FINE_BITS - 1], ~net[cordic.FINE_BITS - 1]).as_signed()
        m.d.comb += start[2].eq(fine.shift_left(design.angle_shift))
        vector = (start[0], start[1], start[2])
        if self._folded:
            quotient = self._iterate(m, vector, function.geometry, looks_up)
        else:
            quotient = self._unroll(m, vector, function.geometry)

        # A value to be evaluated needs only its sign, so its function travels in its other bits.
        waiting = Cat(
            Mux(looks_up, Cat(function.as_value(), Const(0, 7), net[-1]), net)[:16], looks_up
        )
        waited = delay_line(m, waiting, "waiting", self._cycles)
        m.d.comb += self.value.eq(self._finish(m, quotient, waited[:16], waited[16]))
        return m

    @property
    def _cycles(self) -> int:
        return 1 + (len(self._design.steps) + 1) * (1 + self._folded)

    def _to_division(self, vector: Vector, circular: Value) -> Vector:
        x, y, z = vector
        return Mux(circular, Const(1 << self._design.point, x.shape()), x), y, Const(0, z.shape())

    def _unroll(self, m: Module, vector: Vector, geometry: Value) -> Value:
        def registered(name: str, values: Vector) -> Vector:
            x, y, z = (
                staged(m, each, f"{name}_{axis}") for axis, each in zip("xyz", values, strict=True)
            )
            return x, y, z

        vector, geometry = registered("start", vector), staged(m, geometry, "geometry")
        for number, step in enumerate(self._design.steps):
            circular = geometry[1]
            if number == self._rotations:
                vector = registered("rotated", self._to_division(vector, circular))
            x, y, z = vector
            angle = Array(Const(each, z.shape()) for each in step.angles)[geometry]
            shifted = (
                x.shift_right(step.shift),
                y.shift_right(step.shift),
                Value.cast(angle).as_signed(),
            )
            turned = _turned(vector, shifted, ~y[-1] if step.divides else z[-1], circular)
            vector = registered(f"step{number}", (x, *turned[1:]) if step.divides else turned)
            geometry = Const(0, 2) if step.divides else staged(m, geometry, f"geometry{number}")
        return vector[2]

    def _iterate(self, m: Module, start: Vector, geometry: Value, begin: Value) -> Value:
        """Each step takes a cycle to shift and a cycle to add."""
        steps = list[cordic.Step | None](self._design.steps)
        steps.insert(self._rotations, None)
        x, y, z = vector = tuple(
            Signal.like(each, name=name, reset_less=True)
            for name, each in zip("xyz", start, strict=True)
        )
        held, adds = Signal.like(geometry, name="geometry", reset_less=True), Signal()
        number = Signal(range(len(steps) + 1))
        shift, angle = Signal(range(self._design.point)), Signal.like(z, name="angle")
        dividing, pausing = Signal(), Signal()
        # The step's constants are looked up one cycle before they are needed.
        with m.Switch(number):
            for index, step in enumerate(steps):
                with m.Case(index):
                    m.d.comb += [dividing.eq(bool(step and step.divides)), pausing.eq(not step)]
                    m.d.comb += angle.eq(Array(step.angles)[held] if step else 0)
        following = [step.shift if step else 0 for step in steps[1:]]
        shifted = (
            staged(m, x >> shift, "small_x"),
            staged(m, Mux(dividing, 0, y >> shift), "small_y"),
            staged(m, angle, "angle"),
        )
        clockwise = staged(m, Mux(dividing, ~y[-1], z[-1]), "clockwise")
        pauses = staged(m, pausing, "pauses")
        m.d.sync += adds.eq(~adds & ~begin)
        turned, reset = (
            _turned((x, y, z), shifted, clockwise, held[1]),
            self._to_division((x, y, z), held[1]),
        )
        with m.If(begin):
            m.d.sync += [held.eq(geometry), number.eq(0), shift.eq(self._design.steps[0].shift)]
            m.d.sync += [each.eq(value) for each, value in zip(vector, start, strict=True)]
        with m.Elif(adds):
            m.d.sync += [number.eq(number + 1), shift.eq(Array(following)[number])]
            m.d.sync += [
                each.eq(Mux(pauses, old, new))
                for each, old, new in zip(vector, reset, turned, strict=True)
            ]
        return z

    def _finish(self, m: Module, quotient: Value, word: Value, evaluated: Value) -> Value:
        point, function, negative = self._design.point, Function(word[:8]), word[-1]
        one = Const(1 << point, signed(point + 3))
        doubled = Signal(one.shape(), reset_less=True)
        with m.Switch(function.finish):
            with m.Case(Finish.QUOTIENT):
                m.d.sync += doubled.eq(quotient.shift_left(1))
            with m.Case(Finish.STEP, Finish.SIGN):
                m.d.sync += doubled.eq(
                    Mux(negative, Mux(function.finish == Finish.SIGN, -2 << point, 0), 2 << point)
                )
            with m.Default():
                m.d.sync += doubled.eq(
                    _plus_or_minus(one, quotient, function.finish == Finish.RELEASE)
                )
        halves = doubled.shift_left(fixed.UNIT_POINT).shift_right(point)
        halves = staged(m, halves >> staged(m, function.shift, "shift"), "halves")
        passed, rounded = staged(m, word, "passed", 2), (halves + 1).shift_right(1)
        return staged(m, Mux(staged(m, evaluated, "evaluated", 2), rounded, passed), "finished")
