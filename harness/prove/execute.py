"""Runs a function on symbolic data. Counts and offsets are concrete, so loops and calls simply run."""

from collections.abc import Callable, Mapping, Sequence

from ..errors import NotProved
from .code import Code, Located
from .instruction import (
    ARITHMETIC,
    CARRY,
    COMPARISON,
    CONDITIONS,
    OVERFLOW,
    Instruction,
    LaneRule,
    Lanes,
    Memory,
    Operand,
    Register,
)
from .memory import UNSET, Opaque, Pointer, Stack, Store, Word
from .terms import Term, Terms, signed

MAX_STEPS = 2_000_000


# It stands in for a subroutine that is already proved, and must `memory.claim` the stack that it needs.
# It gives the subroutine's result, if there is one.
Summary = Callable[["Execution"], Word | None]


class Execution:
    """One call, which may use `depth` bytes of stack. `summaries` replace subroutines, by address."""

    def __init__(
        self, code: Code, terms: Terms, depth: int, summaries: Mapping[int, Summary] | None = None
    ) -> None:
        self.code, self.terms, self._abi, self._depth = code, terms, code.abi, depth
        self.summaries = summaries or {}
        self.memory = Store(code, terms, depth, 0)
        self.scalars: dict[str, Word] = {name: Opaque(name) for name in self._abi.saved}
        self.vectors: dict[str, Lanes] = {}
        self.compared: tuple[Word, Word] | None = None
        self._steps = self._entry = 0

    def call(self, symbol: str, arguments: Sequence[Word]) -> None:
        self.start(arguments)
        self.run(self.code.symbols[symbol])
        self.finish()

    def start(self, arguments: Sequence[Word]) -> None:
        self.scalars.update(zip(self._abi.arguments, arguments, strict=False))
        passed = arguments[len(self._abi.arguments) :]
        self.memory = Store(self.code, self.terms, self._depth, 8 * len(passed))
        self.store(self.memory.top, passed)
        self._move_top(self.memory.top)
        self._link(Opaque("the caller"))

    def run(self, address: int | None, stop: int | None = None) -> None:
        """Until control comes to `stop`, or with none, until the function returns."""
        while address != stop:
            if address is None:
                raise NotProved("it returns too early")
            address = self.step(address)

    def finish(self, exported: bool = True) -> None:
        saved = self._abi.saved if exported else self.code.restored(self._entry)
        top = self._abi.stack, Pointer(self.memory.stack, 0)
        for name, value in (top, *((name, Opaque(name)) for name in saved)):
            if self.scalars.get(name) != value:
                raise NotProved(f"it does not preserve {name}")

    def step(self, address: int) -> int | None:
        """Runs one instruction. Gives the next one's address, or None on the return to the caller."""
        self.terms.origin = address
        self._entry = self._entry if self._steps else address
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise NotProved(f"it does not return within {MAX_STEPS:,} instructions")
        try:
            return self._step(self.code.instruction(address))
        except Located:
            raise
        except NotProved as reason:
            # Not a Located: where this is a subroutine's proof, each call that led here is named too.
            raise NotProved(f"{reason}: {self.code.describe(address)}") from None

    @property
    def deepest(self) -> int:
        """The most stack that has been in use, at the worst alignment. A pushed return address counts."""
        return self.memory.deepest

    def load(self, at: Pointer, size: int) -> list[Word]:
        return self.memory.load(at, size)

    def store(self, at: Pointer, words: Sequence[Word]) -> None:
        self.memory.store(at, words, 8 * len(words))

    def forget_data(self) -> None:
        """Registers and the stack keep only addresses, known numbers, and what belongs to the caller."""

        def is_data(word: Word) -> bool:
            return isinstance(word, int) and self.terms.value(word) is None

        self.vectors = {}
        if any(map(is_data, self.compared or ())):
            self.compared = None
        self.scalars = {name: word for name, word in self.scalars.items() if not is_data(word)}
        for region in self.memory.frames:
            for offset in [offset for offset, word in region.words.items() if is_data(word)]:
                del region.words[offset]

    def argument(self, number: int) -> Word:
        """Of the call that a summary stands for."""
        registers = self._abi.arguments
        if number < len(registers):
            return self.scalars.get(registers[number], UNSET)
        return self.load(self.memory.top.plus(8 * (number - len(registers))), 8)[0]

    def _step(self, instruction: Instruction) -> int | None:
        mnemonic, operands = instruction.mnemonic, instruction.operands
        if instruction.vector:
            self._vector(instruction, instruction.vector.lanes)
            return instruction.following
        match mnemonic, operands:
            case "ret", []:
                target = self.scalars.get(self._abi.link) if self._abi.link else self._pop()
                if not isinstance(target, Opaque) or target.name not in ("the caller", "a call"):
                    raise NotProved("the return address is lost")
                return target.address
            case "call", [int(address)] if address in self.summaries:
                self._summarize(address)
                return instruction.following
            case "call", [int(address)]:
                self._clobber(instruction)
                self._link(Opaque("a call", instruction.following))
                return address
            case "jmp", [int(address)]:
                return address
            case _, [*sides, int(address)] if mnemonic in CONDITIONS:
                compared = [self._get(side) for side in sides] or self.compared
                if compared is None:
                    raise NotProved("only the flags of cmp are modelled")
                return address if self.branch(mnemonic, *compared) else instruction.following
        if instruction.computation:
            count, rule = instruction.computation.outputs, instruction.computation.rule
            results = rule(self.terms, *[self._term(self._get(source)) for source in operands[count:]])
            self._clobber(instruction)
            # The first may be memory, whose address no later output is part of.
            for output, result in zip(operands, results, strict=False):
                self._set(output, result)
        else:
            self._scalar(instruction)
        return instruction.following

    def _link(self, word: Opaque) -> None:
        if self._abi.link:
            self.scalars[self._abi.link] = word
        else:
            self._push(word)

    def _summarize(self, address: int) -> None:
        kept = {self._abi.stack, *self.code.preserved(address)}
        returned = self.summaries[address](self)
        self.scalars = {name: word for name, word in self.scalars.items() if name in kept}
        self.vectors, self.compared = {}, None
        if returned is not None:
            self.scalars[self._abi.result] = returned

    def _clobber(self, instruction: Instruction) -> None:
        for name in instruction.clobbers:
            self.scalars.pop(name, None)
            self.vectors.pop(name, None)
        if COMPARISON in instruction.clobbers:
            self.compared = None

    def _scalar(self, instruction: Instruction) -> None:
        mnemonic, operands, terms = instruction.mnemonic, instruction.operands, self.terms
        match mnemonic, operands:
            case "endbr64" | "kxorw" | "nop", _:
                pass  # No instruction that reads a mask register is accepted.
            case "vzeroupper" | "vzeroall", []:
                # No kernel reads a register after vzeroupper, so it is enough to forget them.
                for number in range(16):
                    self.vectors.pop(f"zmm{number}", None)
                    if mnemonic == "vzeroall":
                        self.vectors[f"zmm{number}"] = [terms.zero] * 8
            case "mov", [Register(name, 4), int(value)]:
                self._set(Register(name, 8), terms.constant(value % (1 << 32)))
            case "mov" | "movzx", [
                Register(name, 4 | 8),
                Register(size=1 | 2 | 4) | Memory(size=1 | 2 | 4) as part,
            ]:
                self._set(Register(name, 8), terms.low_bytes(self.memory.data(self._whole(part)), part.size))
            case "mov", [Memory(size=1 | 2 | 4) as part, source]:
                word = self._get(source) if isinstance(source, int) else self._whole(source)
                self.memory.store(self.address(part), [word], part.size)
            case "bswap", [target]:
                word = self._term(self._get(target))
                self._set(target, terms.from_bytes([terms.byte(word, 7 - i) for i in range(8)]))
            case "and", [Register(self._abi.stack, 8), -16 | -32 | -64 as mask]:
                self._clobber(instruction)
                self._move_top(self.memory.aligned(-mask))
            case "and", [Register(name, 4), int(mask)] if mask >= 0:
                self._clobber(instruction)
                word = self._term(self.scalars.get(name, UNSET))
                self._set(Register(name, 8), terms.binary("and", word, terms.constant(mask)))
            case "mov", [target, source]:
                self._set(target, self._get(source))
                self._clobber(instruction)
            case "lea", [target, Memory() as source]:
                self._set(target, self._sum(source))
            case "push", [source]:
                self._push(self._get(source))
            case "pop", [Register() as target]:
                self._set(target, self._pop())
            case "cmp", [left, right]:
                a, b = self._get(left), self._get(right)
                self._flags(instruction, a, b)
                self.compared = a, b
            case "xor", [Register(name, 4 | 8) as target, source] if source == target:
                self._flags(instruction, terms.zero, terms.zero)
                self._set(Register(name, 8), terms.zero)
            case _, [target, *sources] if mnemonic in ARITHMETIC and sources:
                a, b = (self._get(operand) for operand in operands[-2:])
                self._set(target, self.arithmetic(mnemonic, a, b))
                self._flags(instruction, a, b)
            case _:
                raise NotProved("unknown instruction")

    def _flags(self, instruction: Instruction, a: Word, b: Word) -> None:
        self._clobber(instruction)
        mnemonic, terms = instruction.mnemonic, self.terms
        if instruction.clobbers and isinstance(a, int) and isinstance(b, int):
            if instruction.carry:
                self.scalars[CARRY] = instruction.carry(terms, a, b)
            elif mnemonic in ("and", "or", "xor"):
                self.scalars[CARRY] = self.scalars[OVERFLOW] = terms.zero
            elif mnemonic in ("add", "sub", "cmp"):
                rule = terms.add_words if mnemonic == "add" else terms.subtract_words
                self.scalars[CARRY] = rule(a, b, terms.zero)[1]

    def arithmetic(self, mnemonic: str, a: Word, b: Word) -> Word:
        if mnemonic == "add" and isinstance(b, Pointer):
            a, b = b, a
        if not isinstance(a, Pointer):
            if mnemonic in ("shl", "shr", "sar"):
                return self.terms.unary(mnemonic, self._term(a), self.number(b) & 63)
            return self.terms.binary("mul" if mnemonic == "imul" else mnemonic, self._term(a), self._term(b))
        right = self.number(b)
        if mnemonic not in ("add", "sub"):
            raise NotProved("the result depends on where a buffer lies")
        return Pointer(a.region, signed(ARITHMETIC[mnemonic](a.offset, right)))

    def branch(self, condition: str, a: Word, b: Word) -> bool:
        """Whether it is taken."""
        if isinstance(a, Pointer) and isinstance(b, Pointer) and a.region is b.region:
            if condition in ("je", "jne"):
                return CONDITIONS[condition](a.offset, b.offset)
            # Addresses this near the stack do not wrap.
            near = isinstance(a.region, Stack) and max(abs(a.offset), abs(b.offset)) < 1 << 23
            if near and condition in ("ja", "jb", "jae"):
                return CONDITIONS[condition](a.offset + (1 << 23), b.offset + (1 << 23))
        return CONDITIONS[condition](self.number(a), self.number(b))

    def number(self, word: Word) -> int:
        value = self.terms.value(word) if isinstance(word, int) else None
        if value is None:
            raise NotProved("a count or an offset is not a known number")
        return value

    def _term(self, word: Word) -> Term:
        if not isinstance(word, int):
            raise NotProved("it computes with an address, or with what nothing has set")
        return word

    def _get(self, operand: Operand) -> Word:
        if isinstance(operand, int):
            return self.terms.constant(operand)
        if operand.size != 8:
            raise NotProved("only 64-bit scalars are modelled")
        return self._whole(operand)

    def _whole(self, operand: Register | Memory) -> Word:
        """All of a register, whatever part of it is named."""
        if isinstance(operand, Register):
            return self.scalars.get(operand.name, UNSET)
        return self.load(self.address(operand), operand.size)[0]

    def _set(self, operand: Operand, word: Word) -> None:
        if isinstance(operand, int) or operand.size != 8:
            raise NotProved("only 64-bit scalars are modelled")
        if isinstance(operand, Memory):
            self.store(self.address(operand), [word])
        elif operand.name == self._abi.stack:
            self._move_top(word)
        else:
            self.scalars[operand.name] = word

    def _move_top(self, top: Word) -> None:
        self.memory.move_top(top)
        self.scalars[self._abi.stack] = top

    def _push(self, word: Word) -> None:
        self._move_top(self.memory.top.plus(-8))
        self.store(self.memory.top, [word])

    def _pop(self) -> Word:
        word = self.load(self.memory.top, 8)[0]
        self._move_top(self.memory.top.plus(8))
        return word

    def _sum(self, memory: Memory) -> Word:
        """What lea gives, which need not be an address."""
        base, terms = self.scalars.get(memory.base), self.terms
        if not isinstance(base, int):
            return self.address(memory)
        index = self._term(self.scalars.get(memory.index, UNSET)) if memory.index else terms.zero
        scaled = terms.unary("shl", index, memory.scale.bit_length() - 1)
        return terms.binary("add", terms.binary("add", base, scaled), terms.constant(memory.offset))

    def address(self, memory: Memory) -> Pointer:
        if memory.base == "rip":
            return Pointer(self.memory.image, memory.offset)
        base = self.scalars.get(memory.base)
        if not isinstance(base, Pointer):
            raise NotProved("an address is not in a known buffer")
        index = self.number(self.scalars.get(memory.index, UNSET)) if memory.index else 0
        return Pointer(base.region, signed(base.offset + memory.offset + index * memory.scale))

    def _vector(self, instruction: Instruction, rule: LaneRule | None) -> None:
        target, *rest = instruction.operands
        assert not isinstance(target, int)
        if rule is None:
            raise NotProved("unknown instruction")
        width = target.size // 8
        old = self._lanes(target, width) if isinstance(target, Register) else ()
        lanes = rule(self.terms, old, [self._lanes(operand, width) for operand in rest])
        self._clobber(instruction)
        if isinstance(target, Register):
            assert len(lanes) == width
            self.vectors[target.name] = [*lanes, *[self.terms.zero] * (self._abi.vector_words - width)]
        elif target.size < 8:
            self.memory.store(self.address(target), lanes[:1], target.size)
        else:
            assert len(lanes) >= width
            self.store(self.address(target), lanes[:width])

    def _lanes(self, operand: Operand, width: int) -> Lanes:
        if isinstance(operand, Memory):
            if operand.broadcast and operand.size != 8:
                raise NotProved("only a broadcast of 64 bits is modelled")
            words = self.load(self.address(operand), operand.size)
            lanes = [self.memory.data(word) for word in words]
            return lanes * width if operand.broadcast else lanes
        if isinstance(operand, int) or not operand.is_vector:
            return [self.memory.data(self._get(operand))]
        if operand.name not in self.vectors:
            self.vectors[operand.name] = [self.terms.undefined() for _ in range(self._abi.vector_words)]
        return self.vectors[operand.name][: operand.size // 8]
