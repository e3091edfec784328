"""Runs a function on symbolic data. Counts and offsets are concrete, so loops and calls simply run.

A pointer is a region and an offset in it. Nothing can see a region's address, so one run stands for every
placement of the buffers. Of the stack only the alignment shows, and there is a run for each.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..bochs import ARGUMENT_REGISTERS
from ..calls import SAVED_REGISTERS
from ..errors import NotProved
from .code import Code, Instruction, Memory, Operand, Register, signed
from .terms import Term, Terms
from .vectors import RULES, Lanes

MAX_STEPS = 2_000_000
STACK_ALIGNMENT = 64

CONDITIONS: dict[str, Callable[[int, int], bool]] = {
    "je": operator.eq,
    "jne": operator.ne,
    "jl": operator.lt,
    "jge": operator.ge,
    "ja": lambda a, b: a % (1 << 64) > b % (1 << 64),
}
ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "xor": operator.xor,
    "imul": operator.mul,
    "shr": lambda a, count: a % (1 << 64) >> (count & 63),
}


@dataclass(frozen=True, slots=True)
class Opaque:
    """What the caller left in a register, or a return address. It can only be moved."""

    name: str
    address: int | None = None


@dataclass(frozen=True, slots=True)
class Pointer:
    region: "Region"
    offset: int


# A plain integer is a term.
Word = Term | Pointer | Opaque
_UNSET = Opaque("nothing")


@dataclass(frozen=True, eq=False)
class Region:
    """Words by their offset in bytes. `writers` has the address of each word's last store.

    `aliases` are the outputs that may be the very same buffer as this one.
    """

    name: str
    extent: range
    writable: bool
    words: dict[int, Word] = field(default_factory=dict)
    writers: dict[int, int] = field(default_factory=dict)
    aliases: list["Region"] = field(default_factory=list)


class Execution:
    """One call, which may use `depth` bytes of stack. Before it, rsp is `skew` modulo STACK_ALIGNMENT."""

    def __init__(self, code: Code, terms: Terms, depth: int, skew: int) -> None:
        self._code, self._terms, self._skew = code, terms, skew
        self._stack = Region("the stack", range(skew - depth, skew + 4096), True)
        self._image = Region("the constants", range(0), False)
        self._scalars: dict[str, Word] = {name: Opaque(name) for name in SAVED_REGISTERS}
        self._vectors: dict[str, Lanes] = {}
        self._compared: tuple[Word, Word] | None = None
        self._frame_end = skew
        self.saw_alignment = False

    def call(self, symbol: str, arguments: Sequence[Word]) -> None:
        self._scalars.update(zip(ARGUMENT_REGISTERS, arguments, strict=False))
        for argument in arguments[len(ARGUMENT_REGISTERS) :]:
            self._stack.words[self._frame_end] = argument
            self._frame_end += 8
        top = self._scalars["rsp"] = Pointer(self._stack, self._skew)
        self._push(Opaque("the caller"))
        address: int | None = self._code.symbols[symbol]
        for _ in range(MAX_STEPS):
            if address is None:
                break
            self._terms.origin = address
            try:
                address = self._step(self._code.instruction(address))
            except NotProved as reason:
                raise NotProved(f"{reason}: {self._code.describe(self._terms.origin)}") from None
        else:
            raise NotProved(f"it does not return within {MAX_STEPS:,} instructions")
        for name, value in (("rsp", top), *((name, Opaque(name)) for name in SAVED_REGISTERS)):
            if self._scalars[name] != value:
                raise NotProved(f"it does not preserve {name}")

    def _step(self, instruction: Instruction) -> int | None:
        mnemonic, operands = instruction.mnemonic, instruction.operands
        if mnemonic in RULES:
            self._vector(mnemonic, operands)
            return instruction.following
        match mnemonic, operands:
            case "ret", []:
                target = self._pop()
                if not isinstance(target, Opaque) or target.name not in ("the caller", "a call"):
                    raise NotProved("the return address is lost")
                return target.address
            case "call", [int(address)]:
                self._push(Opaque("a call", instruction.following))
                return address
            case "jmp", [int(address)]:
                return address
            case _, [int(address)] if mnemonic in CONDITIONS:
                return address if CONDITIONS[mnemonic](*self._comparison(mnemonic)) else instruction.following
        self._scalar(mnemonic, operands)
        return instruction.following

    def _scalar(self, mnemonic: str, operands: Sequence[Operand]) -> None:
        match mnemonic, operands:
            case "endbr64" | "kxorw", _:
                pass  # No instruction that reads a mask register is accepted.
            case "vzeroupper" | "vzeroall", []:
                # No kernel reads a register after vzeroupper, so it is enough to forget them.
                for number in range(16):
                    self._vectors.pop(f"zmm{number}", None)
                    if mnemonic == "vzeroall":
                        self._vectors[f"zmm{number}"] = [self._terms.zero] * 8
            case "mov", [Register(name, 4), int(value)]:
                self._set(Register(name, 8), self._terms.constant(value % (1 << 32)))
            case "mov", [target, source]:
                self._set(target, self._get(source))
            case "lea", [target, Memory() as source]:
                self._set(target, self._address(source))
            case "push", [source]:
                self._push(self._get(source))
            case "pop", [Register() as target]:
                self._set(target, self._pop())
            case "cmp", [left, right]:
                self._compared = self._get(left), self._get(right)
            case "xor", [Register(name, 4 | 8) as target, source] if source == target:
                self._scalars[name], self._compared = self._terms.zero, None
            case _, [target, *sources] if mnemonic in ARITHMETIC and sources:
                a, b = (self._get(operand) for operand in operands[-2:])
                self._set(target, self._arithmetic(mnemonic, a, b))
                self._compared = None
            case _:
                raise NotProved("unknown instruction")

    def _arithmetic(self, mnemonic: str, a: Word, b: Word) -> Word:
        if mnemonic == "add" and isinstance(b, Pointer):
            a, b = b, a
        right = self._number(b)
        if not isinstance(a, Pointer):
            return self._terms.constant(ARITHMETIC[mnemonic](self._number(a), right))
        if mnemonic == "and" and a.region is self._stack and -STACK_ALIGNMENT <= right < 0:
            self.saw_alignment = True
        elif mnemonic not in ("add", "sub"):
            raise NotProved("the result depends on where a buffer lies")
        return Pointer(a.region, signed(ARITHMETIC[mnemonic](a.offset, right)))

    def _number(self, word: Word) -> int:
        value = self._terms.value(word) if isinstance(word, int) else None
        if value is None:
            raise NotProved("a count or an offset is not a known number")
        return value

    def _comparison(self, mnemonic: str) -> tuple[int, int]:
        match self._compared:
            case None:
                raise NotProved("only the flags of cmp are modelled")
            case Pointer() as a, Pointer() as b if a.region is b.region is self._stack and mnemonic == "ja":
                # Addresses this near the stack do not wrap.
                if max(abs(a.offset), abs(b.offset)) < 1 << 23:
                    return a.offset + (1 << 23), b.offset + (1 << 23)
        return self._number(self._compared[0]), self._number(self._compared[1])

    def _get(self, operand: Operand) -> Word:
        if isinstance(operand, int):
            return self._terms.constant(operand)
        if operand.size != 8:
            raise NotProved("only 64-bit scalars are modelled")
        if isinstance(operand, Register):
            return self._scalars.get(operand.name, _UNSET)
        return self._load(self._address(operand), 8)[0]

    def _set(self, operand: Operand, word: Word) -> None:
        if isinstance(operand, int) or operand.size != 8:
            raise NotProved("only 64-bit scalars are modelled")
        if isinstance(operand, Memory):
            self._store(self._address(operand), [word])
            return
        self._scalars[operand.name] = word
        if operand.name == "rsp":
            self._release(word)

    def _release(self, top: Word) -> None:
        """A signal may overwrite whatever lies below the stack pointer."""
        if not isinstance(top, Pointer) or top.region is not self._stack:
            raise NotProved("rsp leaves the stack")
        for offset in [offset for offset in self._stack.words if offset < top.offset]:
            del self._stack.words[offset]

    def _push(self, word: Word) -> None:
        top = self._scalars["rsp"] = self._address(Memory("rsp", None, 1, -8, 8, False))
        self._store(top, [word])

    def _pop(self) -> Word:
        word = self._get(Memory("rsp", None, 1, 0, 8, False))
        self._set(Register("rsp", 8), self._address(Memory("rsp", None, 1, 8, 8, False)))
        return word

    def _address(self, memory: Memory) -> Pointer:
        if memory.base == "rip":
            return Pointer(self._image, memory.offset)
        base = self._scalars.get(memory.base)
        if not isinstance(base, Pointer):
            raise NotProved("an address is not in a known buffer")
        index = self._number(self._scalars.get(memory.index, _UNSET)) if memory.index else 0
        return Pointer(base.region, signed(base.offset + memory.offset + index * memory.scale))

    def _offsets(self, at: Pointer, size: int) -> range:
        extent, top = at.region.extent, self._scalars["rsp"]
        if at.region is self._stack and isinstance(top, Pointer):
            extent = range(max(extent.start, top.offset), self._frame_end)
        if at.offset < extent.start or at.offset + size > extent.stop:
            raise NotProved(f"an access lies outside {at.region.name}")
        if at.offset % 8 or size % 8:
            raise NotProved("only whole words of memory are modelled")
        return range(at.offset, at.offset + size, 8)

    def _load(self, at: Pointer, size: int) -> list[Word]:
        region = at.region
        if region is self._image:
            data = self._code.constant(at.offset, size)
            if data is None or size % 8:
                raise NotProved("a constant is not whole words of read-only memory")
            return [
                self._terms.constant(int.from_bytes(data[i : i + 8], "little")) for i in range(0, size, 8)
            ]
        offsets = self._offsets(at, size)
        for output in region.aliases:
            if any(offset in output.words for offset in offsets):
                raise NotProved(f"{region.name} is read after {output.name}, which may share it, is written")
        return [region.words.get(offset, _UNSET) for offset in offsets]

    def _store(self, at: Pointer, words: Sequence[Word]) -> None:
        if not at.region.writable:
            raise NotProved(f"it writes to {at.region.name}")
        for offset, word in zip(self._offsets(at, 8 * len(words)), words, strict=True):
            at.region.words[offset], at.region.writers[offset] = word, self._terms.origin

    def _vector(self, mnemonic: str, operands: Sequence[Operand]) -> None:
        target, *rest = operands
        assert not isinstance(target, int)
        width = target.size // 8
        byte = rest[-1] & 0xFF if isinstance(rest[-1], int) else None
        old = self._lanes(target, width) if isinstance(target, Register) else ()
        sources = [self._lanes(operand, width) for operand in rest if not isinstance(operand, int)]
        lanes = RULES[mnemonic](self._terms, old, sources, byte)
        assert len(lanes) == width
        if isinstance(target, Register):
            self._vectors[target.name] = [*lanes, *[self._terms.zero] * (8 - width)]
        else:
            self._store(self._address(target), lanes)

    def _lanes(self, operand: Register | Memory, width: int) -> Lanes:
        if isinstance(operand, Memory):
            words = self._load(self._address(operand), operand.size)
            lanes = [word if isinstance(word, int) else self._undefined() for word in words]
            return lanes * width if operand.broadcast else lanes
        if not operand.name.startswith("zmm"):
            raise NotProved("this form of the instruction is not modelled")
        if operand.name not in self._vectors:
            self._vectors[operand.name] = [self._undefined() for _ in range(8)]
        return self._vectors[operand.name][: operand.size // 8]

    def _undefined(self) -> Term:
        """Each is a term of its own, so that two never cancel."""
        return self._terms.intern(("undefined", (), len(self._terms.nodes)))
