"""Random limb code gives the same memory as machine code and on the limb interpreter."""

from random import Random

import pytest

from lanegen.gen.backend.riscv.build import build_riscv
from lanegen.gen.backend.riscv.wipe import wiped_riscv
from lanegen.gen.limb.builder import WORD, Builder
from lanegen.gen.limb.interpret import Interpreter
from lanegen.gen.limb.interval import signed
from lanegen.gen.limb.ir import Address, Assign, Branch, Move, Op, Scalar, Table
from lanegen.gen.spec.load import load_spec
from lanegen.gen.target import target_named
from lanegen.gen.unit.module import Export, Module, Parameter

from ..lower.formulas import sampled
from .machine import STACK, Machine

TARGETS = ("rv64", "rv64-ise64", "rv64-ise57")
SPEC = load_spec("101", targets=TARGETS)
WORDS = 700
POINTERS = [Scalar(f"p{i}", pointer=True) for i in range(10)]


def random_value(b, rng, values):
    x, y, z = (rng.choice(values) for _ in range(3))
    count = rng.choice([1, 7, 32, 57, 63])
    choices = [
        lambda: b.constant(rng.choice([1, 2047, 2048, 4096, 1 << 31, WORD.high, rng.getrandbits(64)]), "k"),
        lambda: rng.choice([b.add, b.sub, b.mul_low, b.mul_high])(x, y),
        lambda: b.bitwise(rng.choice([Op.AND, Op.OR, Op.XOR]), x, y),
        lambda: rng.choice([b.shift_left, b.shift_right, b.mask])(x, count),
        lambda: b.add(y, b.shift_right(b.truncate(x, signed(64)), count)),
        lambda: b.add(y, b.shift_right(x, count)),
        lambda: b.mul(b.truncate(x, signed(32)), b.truncate(y, signed(32))),
        lambda: b.add(*rng.choice([b.add_word, b.sub_word])(x, y, b.mask(z, 1))),
        lambda: b.add(rng.choice([b.add_word, b.sub_word])(x, y)[1], z),
        lambda: b.add(b.mul_high(x, y), b.add_word(b.truncate(b.mul_low(x, rng.choice([y, z])), WORD), z)[1]),
        lambda: b.add(z, b.mask(b.mul_low(x, y), rng.choice([56, 57]))),
        lambda: b.add(z, b.mul_high(b.truncate(b.shift_left(b.mask(x, rng.choice([57, 58])), 7), WORD), y)),
    ]
    return b.truncate(rng.choice(choices)(), WORD)


def random_block(b, rng, bases, callee, depth=0):
    def address():
        return rng.choice(bases).plus(8 * rng.choice([0, 1, 2, 255, 256, rng.randrange(WORDS - 8)]))

    values = [b.load(address())]
    for _ in range(rng.choice([5, 40, 150]) if depth else 250):
        kind = rng.randrange(100)
        if kind < 25:
            values.append(b.load(address()))
        elif kind < 32:
            b.store(address(), rng.choice(values))
        elif kind < 34:
            swap = rng.choice([None, "read", "write"])
            b.emit(
                Move(address().plus(3), address().plus(5), 1)
                if kind % 2
                else Move(address(), address(), 8, swap)
            )
        elif kind == 34 and callee:
            b.call(callee, *(rng.choice(bases).plus(8 * rng.randrange(2)) for _ in POINTERS))
        elif kind == 35 and depth < 2:
            with b.loop(8 * rng.randrange(4), 8) as index:
                moved = Address(b.assign("add", bases[0], index))
                random_block(b, rng, [*bases, moved], None, depth + 1)
                with b.block() as then:
                    random_block(b, rng, bases, None, 2)
                b.emit(Branch(index, rng.choice(["==", "!=", "<", ">="]), 8, then[0], (Move(address(), 9),)))
        else:
            values.append(random_value(b, rng, values))
    for value in rng.sample(values, len(values) // 3):
        b.store(address(), value)


def random_module(rng, target, octets):
    module = Module(SPEC, target_named(target))
    for name, callee in (("inner", None), ("outer", "inner")):
        b = Builder(module.target)
        bases = [Address(pointer) for pointer in rng.sample(POINTERS, 3)]
        if rng.random() < 0.7:
            bases.append(b.buffer(8 * WORDS + 8))
            with b.loop(8 * WORDS + 8, 8) as index:
                b.store(
                    bases[-1].indexed(index), b.load(Address(Table("t", tuple(range(WORDS + 1))), 0, index))
                )
        random_block(b, rng, bases, callee)
        b.emit(Assign(POINTERS[9], "add", POINTERS[9], 8))
        module.subroutines[name] = b.finish(name, POINTERS, Address(POINTERS[9]))
    parameters = tuple(Parameter(pointer.name, "out", octets=octets) for pointer in POINTERS)
    module.exports["outer"] = Export("program", module.subroutines.pop("outer"), parameters, "")
    return module


def run_both(rng, module, code, skew):
    contents = [rng.randbytes(8 * WORDS + 8) for _ in range(4)]
    sharing = [rng.randrange(4) for _ in POINTERS]
    ours, theirs = ([bytearray(data) for data in contents] for _ in range(2))
    machine = Machine(code)
    returned = machine.call("outer", *(ours[i] for i in sharing), skew=skew)
    assert returned == Interpreter(1, module.functions()).call("outer", *(theirs[i] for i in sharing))
    assert ours == theirs
    return machine


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", sampled(range(8), 1))
def test_machine_code_agrees_with_the_limb_level_and_never_misaligns(seed, target):
    rng = Random(f"{seed} {target}")
    skew = (seed + TARGETS.index(target)) % 2 * 3
    module = random_module(rng, target, octets=bool(skew))
    built = build_riscv(module)
    machine = run_both(rng, module, built.code, skew)
    assert STACK - min(machine.stack) <= built.costs.stack_bytes("outer")


def test_wiping_leaves_no_result_on_the_stack_or_in_a_register():
    rng = Random(1)
    module = random_module(rng, "rv64", octets=False)
    built = wiped_riscv(build_riscv(module), module.exports)
    machine = run_both(rng, module, built.code, 0)
    wrapper = STACK - built.code["outer"].stack_bytes
    below = [byte for address, byte in machine.stack.items() if address < wrapper]
    assert len(below) == built.costs.stack_bytes("outer") - built.code["outer"].stack_bytes > 4096
    assert not any(below)
    assert not any(word for name, word in machine.registers.items() if name[0] in "at" and name != "a0")
