"""Runs a routine's own instructions from one meeting point to the next, with unknowns in its scalars."""

import struct
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...calls import STACK_SIZE
from ...errors import NotProved
from ..code import Code
from ..execute import Execution
from ..forms import constant, plus
from ..instruction import CARRY, OVERFLOW, Memory, Register
from ..memory import Opaque, Pointer, Region, Store, Word
from ..terms import Term, Terms, signed
from .invariants import Scalar
from .ledger import FRAME, Address, Ledger, Span
from .reference import Question, Reference, question
from .script import Home
from .values import Values

# Each is a comparison, and how it comes out when the branch is taken.
_BRANCHES = {"je": ("==", True), "jne": ("==", False), "jl": ("<", True), "jge": ("<", False)}
# The most instructions for each order of the script, and each word that it moves.
_STEPS = 64


@dataclass(frozen=True, eq=False)
class _Elsewhere(Region):
    """A parameter's buffer, the frame or the constants, from an offset that may have unknowns."""

    base: Home | Region | None = None
    unknown: Term = 0


@dataclass(frozen=True)
class Fork:
    """`following` has the next instruction for each answer."""

    question: Question
    following: Mapping[bool, int]


class Machine(Execution):
    """Outside its own frame it may touch only what `reference` has touched since they last met."""

    def __init__(self, code: Code, terms: Terms, values: Values, homes: Sequence[Home]) -> None:
        super().__init__(code, terms, STACK_SIZE)
        self._values, self._homes = values, homes
        self._regions: dict[tuple[Home | Region, Term], _Elsewhere] = {}
        self._taken: set[int] = set()  # the frame's words that variables have
        # Code that never touches a variable may leave it no room, so that its place is the caller's.
        self._roomless: set[Home] = set()
        self._asked: tuple[Question, bool] | None = None
        self.reference: Reference
        self.ledger: Ledger
        self.writers: dict[Address, int] = {}

    def enter(self, address: int, parameters: Sequence[Home | Term]) -> int:
        """Runs the code that makes the frame, and gives the next instruction."""
        zero = self.terms.zero
        arguments = [p if isinstance(p, int) else self._pointer(p, zero, 0) for p in parameters]
        length = _prologue(Execution(self.code, self.terms, STACK_SIZE), address, arguments)
        self.start(arguments)
        for _ in range(length):
            address = self.step(address) or 0
        self.memory = _Watched(self.memory, self)
        self.frame = self.memory.top
        for home in self._homes:
            start = home.offset or 0
            words = range(start & -8, start + home.size, 8)
            if any(self._is_callers(self.frame.plus(at)) for at in words):
                self._roomless.add(home)
                continue
            self.memory.access(self.frame.plus(start), home.size)
            self._taken.update(words)
        return address

    def _is_callers(self, at: Pointer) -> bool:
        return (at.region is self.memory.stack and at.offset >= 0) or isinstance(
            at.region.words.get(at.offset), Opaque
        )

    def snapshot(self) -> dict[Hashable, Scalar]:
        """Its registers, and the words of the stack that are not a variable's."""
        self._require_frame()
        words: dict[Hashable, Word] = {
            (name,): w for name, w in self.scalars.items() if name not in (CARRY, OVERFLOW)
        }
        for region in self.memory.frames:
            words |= {
                (region, at): w for at, w in region.words.items() if not self._variables(Pointer(region, at))
            }
        return {key: self._scalar_of(word) for key, word in words.items()}

    def restore(self, scalars: Mapping[Hashable, Scalar], reference: Reference, ledger: Ledger) -> None:
        assert isinstance(self.memory, _Watched)
        self.memory.reopen(self.frame)
        self.scalars, self.vectors, self.compared = {}, {}, None
        self.reference, self.ledger, self.writers = reference, ledger, {}
        for key, (base, form) in scalars.items():
            word: Word = base if isinstance(base, Opaque) else self._values.term(form)
            if isinstance(base, Home | Region):
                word = self._moved(base, form)
            match key:
                case (str(name),):
                    self.scalars[name] = word
                case (Region() as region, int(at)):
                    region.words[at] = word

    def advance(self, address: int) -> tuple[int, Fork | None]:
        """Up to a call, the return, or a branch that depends on unknowns. Gives that instruction."""
        for _ in range(_STEPS * (self.reference.work + _STEPS)):
            if (instruction := self.code.instruction(address)).mnemonic in ("call", "ret"):
                return address, None
            self._asked = None
            following = self.step(address)
            assert following is not None
            if self._asked:
                asked, taken = self._asked
                return address, Fork(asked, {taken: following, not taken: instruction.following})
            address = following
        raise NotProved(f"it runs far longer than the program does here: {self.code.describe(address)}")

    def called(self, callee: int, stack: int, arguments: int) -> None:
        """Stands in for a callee that uses this much stack. It may change the arguments that lie there."""
        self._require_frame()
        self.summaries = {callee: lambda _: self.memory.claim(stack)}
        self._summarize(callee)
        for offset in range(0, 8 * (arguments - len(self.code.abi.arguments)), 8):
            if self._variables(at := self.frame.plus(offset)):
                raise NotProved("a variable lies among a call's arguments")
            at.region.words.pop(at.offset, None)

    def points_to(self, word: Word, span: Span) -> bool:
        if not isinstance(word, Pointer) or span.home in self._roomless:
            return False
        base, unknown, offset = self._located(word)
        if span.home.words:
            return (
                base is self.memory.image
                and unknown == span.unknown
                and self._lies(span.home, offset - span.offset)
            )
        return (base, unknown, offset) == span.start

    def arithmetic(self, mnemonic: str, a: Word, b: Word) -> Word:
        if mnemonic == "add" and isinstance(b, Pointer):
            a, b = b, a
        if isinstance(a, Pointer) and isinstance(b, int) and mnemonic in ("add", "sub"):
            base, form = self._scalar_of(a)
            assert isinstance(base, Home | Region)
            return self._moved(base, plus(form, self._values.linear(b), 1 if mnemonic == "add" else -1))
        word = super().arithmetic(mnemonic, a, b)
        return self._values.normal(word) if isinstance(word, int) and mnemonic != "xor" else word

    def address(self, memory: Memory) -> Pointer:
        base, index = self.scalars.get(memory.base), self.scalars.get(memory.index or "")
        if not (isinstance(base, Pointer) and isinstance(index, int)) or self.terms.value(index) is not None:
            return super().address(memory)
        scaled = self.terms.unary("shl", index, memory.scale.bit_length() - 1)
        pointer = self.arithmetic("add", base.plus(memory.offset), scaled)
        assert isinstance(pointer, Pointer)
        return pointer

    def branch(self, condition: str, a: Word, b: Word) -> bool:
        if condition not in _BRANCHES or not (isinstance(a, int) and isinstance(b, int)):
            return super().branch(condition, a, b)
        comparison, taken = _BRANCHES[condition]
        answer = question(self.terms, self._values, comparison, a, b)
        if isinstance(answer, bool):
            return answer == taken
        self._asked = answer, taken
        return True

    def read(self, at: Pointer, size: int, plain: Store) -> list[Word]:
        base, unknown, offset = self._located(at)
        offsets = range(offset, offset + size, 8)
        if base is self.memory.image and unknown != self.terms.zero:
            return self._constants(unknown, offsets)
        if not isinstance(at.region, _Elsewhere):
            words = Store.load(plain, at, size)
            if not self._variables(at, size):
                return words
            self._home((base, unknown, offset), size)
            kept = ((self._variables(at.plus(word - offset)), word) for word in offsets)
            return [
                self.ledger.read((base, unknown, word), None) if is_variable else other
                for (is_variable, word), other in zip(kept, words, strict=True)
            ]
        home = self._home((base, unknown, offset), size)
        return [self.ledger.read((base, unknown, word), home) for word in offsets]

    def write(self, at: Pointer, words: Sequence[Word], size: int, plain: Store) -> None:
        base, unknown, offset = self._located(at)
        if not isinstance(at.region, _Elsewhere):
            Store.store(plain, at, words, size)
            if not self._variables(at, size):
                return
        home = self._home((base, unknown, offset), size)
        for number, word in enumerate(words):
            address = base, unknown, offset + 8 * number
            self.ledger.write(address, home, self.memory.data(word))
            self.writers[address] = self.terms.origin

    def _home(self, address: Address, size: int) -> Home | None:
        """Of an access to variables. Only one at a fixed place in the frame needs none."""
        if (address[2] | size) % 8:
            raise NotProved("only whole words of a variable are modelled")
        self._require_frame()
        if address[:2] == (FRAME, self.terms.zero):
            return None
        for span in self.reference.spans:
            if span.holds(address, size) and span.home not in self._roomless:
                return span.home
        raise NotProved("it touches memory that the program does not touch here")

    def _require_frame(self) -> None:
        """Once the stack pointer has moved, a signal may have overwritten any variable."""
        assert isinstance(self.memory, _Watched)
        if self.memory.moved:
            raise NotProved("the stack pointer moves")

    def _constants(self, unknown: Term, offsets: range) -> list[Word]:
        for span in self.reference.spans:
            fitting = range(span.offset, span.offset + span.size - 8 * len(offsets) + 1, 8)
            for start in fitting if span.home.words and span.unknown == unknown else ():
                if self._lies(span.home, offsets.start - start):
                    return [*self.reference.constants(Span(span.home, unknown, start, 8 * len(offsets)))]
        raise NotProved("it reads a table that the program does not, or at another index")

    def _lies(self, home: Home, address: int) -> bool:
        if self.code.constant(address, 8) != struct.pack("<q", signed(home.words[0])):
            return False
        return self.code.constant(address, home.size) == struct.pack(
            f"<{len(home.words)}q", *map(signed, home.words)
        )

    def _variables(self, at: Pointer, size: int = 8) -> bool:
        """Whether these bytes of the stack are part of any variable."""
        offset = at.offset - self.frame.offset
        return at.region is self.frame.region and not self._taken.isdisjoint(
            range(offset & -8, offset + size, 8)
        )

    def _located(self, at: Pointer) -> Address:
        region = at.region
        base, unknown = (
            (region.base, region.unknown) if isinstance(region, _Elsewhere) else (region, self.terms.zero)
        )
        return (
            (FRAME, unknown, at.offset - self.frame.offset)
            if base is self.frame.region
            else (base, unknown, at.offset)
        )

    def _scalar_of(self, word: Word) -> Scalar:
        if isinstance(word, int):
            return None, self._values.linear(word)
        if isinstance(word, Opaque):
            return word, {}
        region, offset = word.region, constant(word.offset)
        if isinstance(region, _Elsewhere):
            return region.base, plus(self._values.linear(region.unknown), offset)
        return region, offset

    def _moved(self, base: Home | Region, form: Mapping[tuple[int, ...], int]) -> Pointer:
        unknown = self._values.term({monomial: c for monomial, c in form.items() if monomial})
        return self._pointer(base, unknown, signed(form.get((), 0)))

    def _pointer(self, base: Home | Region, unknown: Term, offset: int) -> Pointer:
        if isinstance(base, Region) and unknown == self.terms.zero:
            return Pointer(base, offset)
        if (base, unknown) not in self._regions:
            self._regions[base, unknown] = _Elsewhere(base.name, range(0), False, base=base, unknown=unknown)
        return Pointer(self._regions[base, unknown], offset)


class _Watched(Store):
    """Hands every access to the machine, and can go back to the frame after the code has left it."""

    def __init__(self, plain: Store, machine: Machine) -> None:
        vars(self).update(vars(plain))
        self._machine, self._live, self.moved = machine, list(self._frames), False

    def load(self, at: Pointer, size: int) -> list[Word]:
        return self._machine.read(at, size, self)

    def store(self, at: Pointer, words: Sequence[Word], size: int) -> None:
        self._machine.write(at, words, size, self)

    def move_top(self, top: Word) -> None:
        self.moved |= top != self.top
        super().move_top(top)

    def reopen(self, top: Pointer) -> None:
        self._frames, self.top, self.moved = list(self._live), top, False
        for region in self.frames:
            region.words.clear()


def _prologue(execution: Execution, address: int, arguments: Sequence[Word]) -> int:
    """How many instructions it takes to make the frame and to save registers in it. It is only a guess."""
    execution.start(arguments)
    length, steps, lowest = 0, 0, execution.memory.top
    with suppress(NotProved):
        while execution.code.instruction(address).mnemonic not in ("call", "ret"):
            match execution.code.instruction(address).operands:
                case [Memory(), Register(name)]:
                    saves = isinstance(execution.scalars.get(name), Opaque)
                case _:
                    saves = False
            address, steps = execution.step(address) or 0, steps + 1
            top = execution.memory.top
            if (
                top.offset < lowest.offset
                if top.region is lowest.region
                else lowest.region in execution.memory.frames
            ):
                length, lowest = steps, top
            elif steps == length + 1 and saves:
                length = steps
    return length
