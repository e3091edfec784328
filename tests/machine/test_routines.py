"""Ordering, selection and allocation keep the meaning of random limb-level code.

The code keeps more values alive than there are registers, overwrites what it has loaded, moves its
pointers, and calls with more arguments than registers carry. The limb interpreter says what it should do.
"""

import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import pytest

from lanegen.gen.backend.common.names import Names
from lanegen.gen.backend.x86.code import Instruction, Label, Memory, Routine, Unwind
from lanegen.gen.backend.x86.cost import Costs
from lanegen.gen.backend.x86.data import read_only_data
from lanegen.gen.backend.x86.routine import compile_function
from lanegen.gen.backend.x86.syntax import SHORT_NAMES, Gas
from lanegen.gen.limb.builder import WORD, Builder
from lanegen.gen.limb.interpret import Interpreter
from lanegen.gen.limb.interval import signed, unsigned
from lanegen.gen.limb.ir import Address, Assign, Branch, Function, Move, Op, Scalar, Value
from lanegen.gen.limb.modular.words import interleave
from lanegen.gen.limb.order import order
from lanegen.gen.target import AVX2, IFMA, Target
from lanegen.harness import build, manifest
from lanegen.harness.calls import Buffer, Call, Pointer
from lanegen.harness.runners import Runners

from ..lower.formulas import sampled

POINTERS = [Scalar(f"p{i}", pointer=True) for i in range(10)]
VECTORS = 4
# Past the vectors that are addressed, for indices and moved pointers.
SLACK = 64


class RandomCode:
    def __init__(self, rng: random.Random, target: Target, callee: str | None) -> None:
        self.rng, self.b, self.callee = rng, Builder(target), callee
        self.size = self.b.vector_bytes
        self.frame = self.b.buffer(VECTORS * self.size)
        self.b.store_vectors(self.frame, [self.b.constant(i, "start") for i in range(VECTORS)])

    def function(self, name: str, steps: int) -> Function:
        self.block(steps, depth=0 if self.callee else 2)
        return self.b.finish(name, POINTERS)

    def block(self, steps: int, depth: int, index: Scalar | None = None) -> None:
        b, rng = self.b, self.rng

        def place(within: int = 0) -> Address:
            offset = rng.randrange(VECTORS) * self.size + within
            return (
                self.frame.plus(offset)
                if rng.random() < 0.2
                else Address(rng.choice(POINTERS), offset, index)
            )

        def pair() -> Address:
            return place(16 * rng.randrange(self.size // 16))

        values = [b.zero, b.constant(rng.getrandbits(64), "word"), *(b.load(place()) for _ in range(4))]
        for _ in range(steps):
            roll = rng.random()
            if roll < 0.15:
                values.append(b.load(place()))
            elif roll < 0.19:
                values.append(b.gather([pair() for _ in range(self.size // 16)]))
            elif roll < 0.25:
                b.store(place(), rng.choice(values))
            elif roll < 0.27:
                b.store(pair(), rng.choice(values), rng.randrange(self.size // 16))
            elif roll < 0.29:
                b.emit(Move(place(rng.randrange(self.size - 8)), place(), rng.choice([1, 8])))
            elif roll < 0.32 and depth < 2:
                self.control(depth)
            else:
                values.append(b.truncate(self.operation(*rng.choices(values, k=3)), WORD))
        digest = b.zero
        for value in rng.sample(values, len(values) * 2 // 3):
            digest = b.add(b.add(digest, b.shift_left(digest, 2)), value)
        b.store(Address(rng.choice(POINTERS), 0, index), digest)

    def control(self, depth: int) -> None:
        b, rng = self.b, self.rng
        kind = rng.choice(["loop", "branch", "call", "move"] if depth == 0 else ["branch", "call"])
        if kind == "loop":
            stop = rng.choice([0, 1, 3]) * self.size
            with b.loop(rng.choice([stop, b.assign("copy", stop)]), self.size) as index:
                self.block(12, depth + 1, index)
        elif kind == "branch":
            sides = []
            for _ in range(2):
                with b.block() as side:
                    self.block(6, depth + 1)
                sides += side
            comparison = rng.choice(["==", "!=", "<", ">="])
            b.emit(Branch(b.assign("copy", rng.randrange(3)), comparison, 1, *sides[: rng.choice([1, 2])]))
        elif kind == "call":
            b.call(self.callee, *rng.sample([*POINTERS, self.frame], len(POINTERS)))
        else:
            # All alike, so that pointers stay equal or far apart.
            for pointer in POINTERS:
                b.emit(Assign(pointer, "add", pointer, self.size))

    def operation(self, x: Value, y: Value, z: Value) -> Value:
        b, rng, lanes = self.b, self.rng, self.b.target.lanes
        choices = [
            lambda: b.add(x, y),
            lambda: b.sub(x, y),
            lambda: b.add(x, b.constant([rng.getrandbits(64) for _ in range(lanes)], "vector")),
            lambda: b.bitwise(rng.choice([Op.XOR, Op.OR, Op.AND, Op.ADD_HALVES, Op.SUB_HALVES]), x, y),
            lambda: b.shift_left(x, rng.randrange(9)),
            lambda: b.shift_right(x, rng.randrange(9)),
            lambda: b.sign(b.truncate(x, signed(64))),
            lambda: b.mul(b.truncate(x, signed(32)), b.truncate(y, signed(32))),
            lambda: b.shuffle(tuple(rng.choices([None, *range(lanes)], k=lanes)), x),
            lambda: b.shuffle(interleave(lanes, rng.randrange(2)), x, y),
        ]
        if b.target.split_multiplier:
            factors = [b.truncate(value, unsigned(52)) for value in (rng.choice([x, y]), z)]
            choices += [lambda: b.madd(x, *factors, high=rng.random() < 0.5)] * 3
            choices.append(lambda: b.shuffle(tuple(rng.choices(range(2 * lanes), k=lanes)), x, y))
        return rng.choice(choices)()


def assembly(target: Target, routines: list[Routine]) -> Iterator[str]:
    names = Names("t", target)
    data = read_only_data(routines)
    yield "#define LG_LOCAL(name) .L##name\n#define K(name) .L##name(%rip)"
    yield from (f"#define {short} %{name}" for name, short in SHORT_NAMES.items())
    yield f"#define R(name) .Lt_##name##_{target.id}\n.text"
    for routine in routines:
        symbol = names.symbol(routine.name)
        yield f".globl {symbol}\n{symbol}: LG_LOCAL({symbol}):"
        code = tuple(line for line in routine.lines if not isinstance(line, Unwind))
        yield from Gas(names, data).lines(replace(routine, lines=code))
    yield ".section .rodata"
    for datum in data.values():
        yield f"LG_LOCAL({datum.name}): .quad {','.join(map(hex, datum.words))}"
    yield '.section .note.GNU-stack, "", @progbits\n'


@pytest.mark.parametrize("target", [IFMA, AVX2], ids=lambda target: target.name)
@pytest.mark.parametrize("seed", sampled(range(4), 1))
def test_machine_code_does_what_the_limb_level_says(tmp_path, target, seed):
    rng = random.Random(seed)
    functions = {"leaf": RandomCode(rng, target, None).function("leaf", 30)}
    names = [f"f{i}" for i in range(24)]
    for name in names:
        functions[name] = RandomCode(rng, target, "leaf").function(name, rng.choice([10, 40, 250]))
    routines = {name: compile_function(target, order(f), name in names) for name, f in functions.items()}
    costs = Costs(target, routines)
    assert any(costs.counts(name)["spills"] for name in names)

    calls, expected = [], []
    for name in names:
        for count in (1, 3, len(POINTERS)):
            data = [rng.randbytes((VECTORS + SLACK) * 8 * target.lanes) for _ in range(count)]
            which = [i % count for i in range(len(POINTERS))]
            buffers = tuple(Buffer(each, at_end=False) for each in data)
            symbol = Names("t", target).symbol(name)
            calls.append(Call(symbol, buffers, tuple(map(Pointer, which)), watch=1 << 16))
            after = list(map(bytearray, data))
            Interpreter(target.lanes, functions).call(name, *(after[i] for i in which))
            expected.append((name, tuple(map(bytes, after))))

    source = tmp_path / "code.S"
    source.write_text("\n".join(assembly(target, list(routines.values()))))
    with ExitStack() as cleanup, ThreadPoolExecutor(1) as pool:
        runners = Runners(build.Builder(tmp_path, pool), cleanup, None, None)
        described = manifest.Target(target.name, source.name, frozenset(target.features), ())
        outcomes = runners.open(described, [source], sorted({call.symbol for call in calls})).run(calls)
    for outcome, (name, buffers) in zip(outcomes, expected, strict=True):
        same = outcome.buffers == buffers
        assert same and not outcome.clobbered, name
        assert outcome.stack <= costs.stack_bytes(name)


def test_code_that_fits_the_registers_has_no_frame_and_loops_count_each_pass():
    b = Builder(AVX2)
    with b.loop(10 * b.vector_bytes, b.vector_bytes) as index:
        x = b.load(Address(POINTERS[0], 0, index), signed(32))
        b.store(Address(POINTERS[0], 0, index), b.mul(x, x))
    routine = compile_function(AVX2, order(b.finish("f", POINTERS[:1])), exported=False)
    counts = Costs(AVX2, {"f": routine}).counts("f")
    assert (counts["multiplies"], counts["spills"], counts["stack"]) == (10, 0, 8)


def test_a_loop_that_may_not_turn_loads_a_scalar_that_it_stores_beforehand():
    b, count, stored = Builder(AVX2), Scalar("count"), Scalar("stored")
    b.call("other")
    with b.loop(count, 8) as index:
        b.emit(Move(Address(POINTERS[0], 0, index), stored))
    b.emit(Move(Address(POINTERS[0]), stored))
    lines = compile_function(AVX2, b.finish("f", [POINTERS[0], count, stored]), exported=False).lines
    top, end = (position for position, line in enumerate(lines) if isinstance(line, Label))
    sources = [line.operands[-1] for line in lines[top:end] if isinstance(line, Instruction)]
    assert not any(isinstance(source, Memory) for source in sources)


@pytest.mark.parametrize(
    ("parameters", "arguments", "result"), [(7, 0, None), (1, 7, None), (1, 0, Address(POINTERS[0]))]
)
def test_code_on_words_refuses_what_its_convention_lacks(parameters, arguments, result):
    b = Builder(replace(AVX2, lanes=1))
    b.call("other", *[POINTERS[0]] * arguments)
    with pytest.raises(AssertionError, match="on words"):
        compile_function(AVX2, b.finish("f", POINTERS[:parameters], result), exported=False)
