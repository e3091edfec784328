"""Collects instructions on virtual registers, and knows how to reach constants, scalars and memory.

A scalar variable has a home in the frame. Each assignment is stored there, and it is loaded again after
any barrier. Homes that are never loaded are dropped at the end. A machine says which numbers its
instructions can hold.
"""

from abc import ABC, abstractmethod
from dataclasses import replace

from ...limb.ir import Address, Assign, Function, Operand, Scalar, Table, walk
from .code import (
    ANYWHERE,
    BUFFERS,
    CALLER,
    CONSTANTS,
    HOMES,
    INCOMING,
    TABLE,
    Access,
    Flags,
    Instruction,
    Machine,
    Register,
)


class Listing(ABC):
    """`parameters` has the register that each of the first virtual registers arrives in.

    One address serves `pool_page` bytes of the function's constants.
    """

    def __init__(self, machine: Machine, function: Function, pool_page: int) -> None:
        self.machine, self._pool_page = machine, pool_page
        self.runs = 1.0
        self.parameters = dict(enumerate(machine.arguments[: len(function.parameters)]))
        self._code: list[Instruction] = []
        self._count = len(self.parameters)
        assigned = {step.target for step in walk(function.body) if isinstance(step, Assign)}
        self._unchanged = set(function.parameters) - assigned
        self._pool: dict[int, int] = {}
        self._homes = {
            scalar: Access(INCOMING, "sp", 8 * i)
            for i, scalar in enumerate(function.parameters[len(machine.arguments) :])
        }
        # What registers are known to hold, since the last barrier.
        self._scalars: dict[Scalar, Register] = {}
        self._pure: dict[Instruction, int] = {}
        for register, scalar in zip(self.parameters, function.parameters, strict=False):
            self.set_scalar(scalar, register)

    @abstractmethod
    def immediate(self, number: int) -> Instruction | None:
        """The one instruction that makes a signed word, if there is one."""

    @abstractmethod
    def can_add(self, number: int) -> bool:
        """Whether the machine's `add_immediate` takes it."""

    @abstractmethod
    def with_number(self, operator: str, source: Register, number: int) -> Register:
        """The operator is an Assign's, or `or`, or `xor`."""

    @abstractmethod
    def with_register(self, operator: str, left: Register, right: Register) -> Register: ...

    @abstractmethod
    def load(self, address: Address, size: int = 8, big: bool = False) -> Register:
        """Zero-extended. With `big`, a big-endian word."""

    @abstractmethod
    def store(self, address: Address, word: Register, size: int = 8, big: bool = False) -> None: ...

    def add(self, instruction: Instruction) -> None:
        self._code.append(instruction if self.runs == 1 else replace(instruction, runs=self.runs))
        if instruction.is_barrier:
            self._scalars, self._pure = {}, {}

    def define(self, instruction: Instruction) -> int:
        self._count += 1
        self.add(instruction.renamed(self._count, {}))
        return self._count

    def compute(self, mnemonic: str, *sources: Register, immediate: int | None = None) -> int:
        self._count += 1
        self.add(Instruction(mnemonic, self._count, sources, immediate))
        return self._count

    def once(self, instruction: Instruction) -> int:
        """For one whose result depends on nothing but its operands."""
        if instruction not in self._pure:
            self._pure[instruction] = self.define(instruction)
        return self._pure[instruction]

    def constant(self, number: int) -> Register:
        number = signed_word(number)
        if number == 0:
            return self.machine.zero
        if made := self.immediate(number):
            return self.once(made)
        pages, offset = divmod(
            8 * self._pool.setdefault(number % (1 << 64), len(self._pool)), self._pool_page
        )
        page = self.once(Instruction(TABLE, None, (), pages * self._pool_page))
        return self.once(Instruction(self.machine.load, None, (page,), offset, Access(CONSTANTS, page, 0)))

    def home(self, scalar: Scalar) -> Access:
        return self._homes.setdefault(scalar, Access(HOMES, "sp", 8 * len(self._homes)))

    def from_home(self, scalar: Scalar) -> Instruction:
        home = self.home(scalar)
        return Instruction(self.machine.load, None, ("sp",), home.offset, home)

    def from_frame(self, offset: int) -> Instruction:
        """Gives the address of a place among the buffers."""
        return Instruction(
            self.machine.add_immediate, None, ("sp",), offset, Access(BUFFERS, "sp", offset, 0)
        )

    def set_scalar(self, scalar: Scalar, register: Register) -> None:
        home = self.home(scalar)
        self.add(Instruction(self.machine.store, None, (register, "sp"), home.offset, home))
        self._scalars[scalar] = register

    def operand(self, operand: Operand) -> Register:
        if isinstance(operand, int):
            return self.constant(operand)
        if isinstance(operand, Scalar):
            if operand not in self._scalars:
                self._scalars[operand] = self.define(self.from_home(operand))
            return self._scalars[operand]
        base = self._base(operand)
        if base == "sp":
            return self.once(self.from_frame(operand.offset))
        return self.with_number("add", base, operand.offset)

    def access(self, address: Address, size: int) -> Access:
        """Its origin is all of the address but its offset. sp stands for the start of the frame's buffers."""
        return Access(self._region(address), self._base(address), address.offset, size)

    def finish(self) -> list[Instruction]:
        """Without what nothing reads."""
        code = without_dead(self.machine, self._code)
        pool = Table("constants", tuple(self._pool))
        return with_homes_packed(
            [replace(i, table=pool) if i.mnemonic == TABLE and i.table is None else i for i in code]
        )

    def _base(self, address: Address) -> Register:
        zero = self.machine.zero
        index = self.operand(address.index) if address.index else zero
        if isinstance(address.base, Table):
            base: Register = self.once(Instruction(TABLE, None, (), 0, table=address.base))
        elif address.base:
            base = self.operand(address.base)
        else:
            base = "sp" if index == zero else self.once(self.from_frame(0))
        return base if index == zero else self.once(Instruction("add", None, (base, index)))

    def _region(self, address: Address) -> str:
        if not isinstance(address.base, Scalar):
            return CONSTANTS if address.base else BUFFERS
        if address.base not in self._unchanged:
            return ANYWHERE
        return f"{CALLER} {address.base.name}" if address.base.exclusive else CALLER


def signed_word(number: int) -> int:
    return (number + (1 << 63)) % (1 << 64) - (1 << 63)


def with_homes_packed(code: list[Instruction]) -> list[Instruction]:
    """Closes the gaps that unused homes leave."""
    homes = dict.fromkeys(i.access for i in code if i.access and i.access.region == HOMES)
    offsets = {home: 8 * position for position, home in enumerate(homes)}
    return [replace(i, immediate=offsets[i.access]) if i.access in offsets else i for i in code]


def without_dead(machine: Machine, code: list[Instruction]) -> list[Instruction]:
    """An instruction that is there only for its flags writes the zero register."""
    loaded = {instruction.access for instruction in code if instruction.is_load}
    used: set[Register] = set()
    kept, flags_used = [], False
    for instruction in reversed(code):
        access, flags = instruction.access, instruction.flags
        if access is not None and access.region == HOMES and access not in loaded:
            continue
        if isinstance(instruction.result, int) and instruction.result not in used:
            if not (flags_used and Flags.WRITES in flags):
                continue
            instruction = replace(instruction, result=machine.zero)
        if flags is not Flags.NONE:
            flags_used = Flags.READS in flags
        used.update(instruction.sources)
        kept.append(instruction)
    return kept[::-1]
