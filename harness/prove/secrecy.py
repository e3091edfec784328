"""Shows that no branch or address depends on a secret, on any path and so for every length.

Arguments are public, and so is what is read from constant tables. All other memory is secret, and every
vector register. The exception is a word at a fixed place in a function's own frame, where scalars are kept:
it is whatever was last stored there. Stores through computed addresses are assumed to miss those words.
"""

from dataclasses import dataclass, field

from ..errors import NotProved
from .budget import OutOfTime
from .code import Code
from .instruction import ARITHMETIC, COMPARISON, CONDITIONS, INERT, Instruction, Memory, Operand, Register
from .terms import signed

_STACK_ALIGNMENT = 64


@dataclass(frozen=True, slots=True)
class _Stack:
    """An offset from rsp at entry, less whatever was lost in aligning rsp when it was at `aligned`."""

    aligned: int | None
    offset: int

    def plus(self, offset: int) -> "_Stack":
        return _Stack(self.aligned, self.offset + offset)

    def slack(self, other: "_Stack") -> int:
        """How much lower this may be, next to `other`, than the offsets say."""
        return 0 if self.aligned in (None, other.aligned) else _STACK_ALIGNMENT - 1


@dataclass(frozen=True, slots=True)
class _Kept:
    """A register of the caller's, or the return address. It counts as secret."""

    name: str


@dataclass(frozen=True, slots=True)
class _Public:
    """With `table` it points into read-only memory. A known `value` may be the size of a frame."""

    table: bool
    value: int | None = None


_PUBLIC, _TABLE = _Public(False), _Public(True)
# None is a secret.
_Fact = _Public | _Stack | _Kept | None
_ENTRY, _RETURN = _Stack(None, 0), _Kept("the return address")


@dataclass(frozen=True)
class _State:
    """What is not listed is secret."""

    registers: dict[str, _Fact] = field(default_factory=dict)
    slots: dict[_Stack, _Fact] = field(default_factory=dict)


def _is_public(fact: _Fact) -> bool:
    return isinstance(fact, _Public | _Stack)


def _vague(fact: _Fact) -> _Fact:
    return _Public(fact.table) if isinstance(fact, _Public) else fact


def _either(a: _Fact, b: _Fact) -> _Fact:
    return a if a == b else _PUBLIC if _is_public(a) and _is_public(b) else None


def _merged(a: _State, b: _State) -> _State:
    return _State(
        {name: fact for name in a.registers if (fact := _either(a.registers[name], b.registers.get(name)))},
        {slot: fact for slot in a.slots if (fact := _either(a.slots[slot], b.slots.get(slot)))},
    )


def _uncounted(state: _State) -> _State:
    return _State(
        {name: _vague(fact) for name, fact in state.registers.items()},
        {slot: _vague(fact) for slot, fact in state.slots.items()},
    )


class Secrecy:
    """Analyses each subroutine once for each combination of facts about its arguments."""

    def __init__(self, code: Code) -> None:
        self._code = code
        # Where its stores to its caller's frame end, or None while it is being analysed.
        self._reach: dict[tuple[int, tuple[_Fact, ...], tuple[str, ...]], int | None] = {}

    def prove(self, symbol: str, arguments: int) -> None:
        """Raises NotProved, with the first instruction that may leak."""
        self.function(self._code.symbols[symbol], (_PUBLIC,) * arguments, self._code.abi.saved)

    def function(self, entry: int, arguments: tuple[_Fact, ...], saved: tuple[str, ...]) -> int:
        key = entry, arguments, saved
        if key not in self._reach:
            self._reach[key] = None
            try:
                self._reach[key] = _Walk(self, self._code, saved).run(entry, arguments)
            except (NotProved, OutOfTime):
                del self._reach[key]
                raise
        if (reach := self._reach[key]) is None:
            raise NotProved("recursion is not modelled")
        return reach


class _Walk:
    """Follows all paths through one function, until the facts at each branch's targets stop changing."""

    def __init__(self, secrecy: Secrecy, code: Code, saved: tuple[str, ...]) -> None:
        self._secrecy, self._code, self._abi = secrecy, code, code.abi
        self._saved = saved
        # Where arguments on the stack start, on entry.
        self._passed = 0 if code.abi.link else 8
        self._state, self._reach = _State(), 0

    def run(self, entry: int, arguments: tuple[_Fact, ...]) -> int:
        start = _State({self._abi.stack: _ENTRY, **{name: _Kept(name) for name in self._saved}})
        if self._abi.link:
            start.registers[self._abi.link] = _RETURN
        else:
            start.slots[_ENTRY] = _RETURN
        start.registers.update(zip(self._abi.arguments, arguments, strict=False))
        for number, fact in enumerate(arguments[len(self._abi.arguments) :]):
            start.slots[_ENTRY.plus(self._passed + 8 * number)] = fact
        states, pending = {entry: start}, {entry}
        while pending:
            pending.remove(address := min(pending))
            self._state = _merged(states[address], states[address])
            for target, state in self._block(address):
                merged = _merged(state, states.get(target, state))
                if states.get(target) != merged:
                    states[target] = merged
                    pending.add(target)
        return self._reach

    def _block(self, address: int) -> list[tuple[int, _State]]:
        try:
            while (targets := self._step(instruction := self._code.instruction(address))) is None:
                address = instruction.following
        except NotProved as reason:
            raise self._code.located(reason, address) from None
        # The head of a loop was first passed on the way in, and a counter's next value may never occur.
        states = [_uncounted(self._state) if target <= address else self._state for target in targets]
        match instruction.mnemonic, instruction.operands:
            case "jne", [Register(self._abi.stack), Register(limit), _]:
                # A loop that lowers the stack pointer ends where it knows.
                registers = self._state.registers
                if isinstance(registers.get(limit), _Stack):
                    self._state = _merged(self._state, self._state)
                    self._set(Register(self._abi.stack, 8), registers[limit])
                    states[1] = self._state
        return list(zip(targets, states, strict=True))

    def _step(self, instruction: Instruction) -> tuple[int, ...] | None:
        """Where control may go, if the instruction ends a block."""
        mnemonic, operands, registers = instruction.mnemonic, instruction.operands, self._state.registers
        if instruction.vector:
            for operand in operands:
                if isinstance(operand, Memory):
                    self._address(operand)
            if isinstance(operands[0], Memory):
                self._set(operands[0], None)
            for name in instruction.clobbers:
                registers.pop(name, None)
            return None
        if instruction.computation:
            self._compute(instruction, instruction.computation.outputs)
            return None
        match mnemonic, operands:
            case "ret", []:
                link = registers.get(self._abi.link) if self._abi.link else self._state.slots.get(_ENTRY)
                kept = all(registers.get(name) == _Kept(name) for name in self._saved)
                if not kept or self._top() != _ENTRY or link != _RETURN:
                    raise NotProved("the return address or a register of the caller's may be lost")
                return ()
            case "jmp", [int(target)]:
                return (target,)
            case _, [*sides, int(target)] if mnemonic in CONDITIONS:
                if not all(
                    map(_is_public, [self._get(side) for side in sides] or [registers.get(COMPARISON)])
                ):
                    raise NotProved("a branch may depend on a secret")
                return target, instruction.following
            case "call", [int(target)]:
                self._call(target)
            case "mov" | "movzx", [target, source]:
                self._set(target, self._get(source))
            case "bswap", [target]:
                self._set(target, _PUBLIC if _is_public(self._get(target)) else None)
            case "lea", [target, Memory() as source]:
                self._set(target, self._sum(source))
            case "push", [source]:
                fact = self._get(source)
                registers[self._abi.stack] = self._top().plus(-8)
                self._store(self._top(), 8, fact)
            case "pop", [Register() as target]:
                fact = self._state.slots.get(self._top())
                self._set(Register(self._abi.stack, 8), self._top().plus(8))
                self._set(target, fact)
            case "cmp", [left, right]:
                public = [_is_public(self._get(operand)) for operand in (left, right)]
                registers[COMPARISON] = _PUBLIC if all(public) else None
            case _, [target, *sources] if mnemonic in ARITHMETIC and sources:
                fact = self._arithmetic(mnemonic, *operands[-2:])
                # The others can leave some flags as they were.
                fresh = mnemonic in ("add", "sub") or registers.get(COMPARISON)
                if instruction.clobbers:
                    registers[COMPARISON] = _PUBLIC if fact and fresh else None
                self._set(target, fact)
            case _ if mnemonic not in INERT:
                raise NotProved("unknown instruction")
        return None

    def _compute(self, instruction: Instruction, outputs: int) -> None:
        """The carries always count as secret, and so do the flags that it leaves."""
        public = [_is_public(self._get(source)) for source in instruction.operands[outputs:]]
        for target in instruction.operands[:outputs]:
            self._set(target, _PUBLIC if all(public) else None)
        for flag in instruction.clobbers:
            self._state.registers.pop(flag, None)

    def _arithmetic(self, mnemonic: str, left: Operand, right: Operand) -> _Fact:
        a, b = self._get(left), self._get(right)
        if not (_is_public(a) and _is_public(b)):
            return None
        if mnemonic == "add" and isinstance(b, _Stack):
            a, b = b, a
        known = b.value if isinstance(b, _Public) else None
        if isinstance(a, _Public) and a.value is not None and known is not None:
            return _Public(False, signed(ARITHMETIC[mnemonic](a.value, known)))
        if isinstance(a, _Stack) and known is not None:
            if mnemonic in ("add", "sub"):
                return a.plus(known if mnemonic == "add" else -known)
            if mnemonic == "and" and a.aligned is None and -_STACK_ALIGNMENT <= known < 0:
                # Two masks at one offset could lose different amounts, so the mask is part of the name.
                return _Stack(a.offset * _STACK_ALIGNMENT + known, a.offset)
        return _TABLE if mnemonic == "add" and {_vague(a), _vague(b)} == {_TABLE, _PUBLIC} else _PUBLIC

    def _call(self, target: int) -> None:
        top, registers, slots = self._top(), self._state.registers, self._state.slots
        arguments = [registers.get(name) for name in self._abi.arguments]
        while _is_public(fact := slots.get(top.plus(8 * (len(arguments) - len(self._abi.arguments))))):
            arguments.append(fact)
        passed = tuple(
            _PUBLIC if isinstance(a, _Stack) else _vague(a) if _is_public(a) else None for a in arguments
        )
        if (reach := self._secrecy.function(target, passed, self._code.restored(target))) > self._passed:
            self._store(top, reach - self._passed, None)
        for name in registers.keys() - {self._abi.stack, *self._code.preserved(target)}:
            del registers[name]

    def _top(self) -> _Stack:
        top = self._state.registers.get(self._abi.stack)
        if not isinstance(top, _Stack):
            raise NotProved("the stack pointer is not known")
        return top

    def _sum(self, memory: Memory) -> _Fact:
        if memory.base == "rip":
            return _TABLE if self._code.constant(memory.offset, memory.size or 1) else _PUBLIC
        base = self._state.registers.get(memory.base)
        index = self._state.registers.get(memory.index) if memory.index else _PUBLIC
        if not (_is_public(base) and _is_public(index)):
            return None
        if isinstance(base, _Stack) and not memory.index:
            return base.plus(memory.offset)
        return _TABLE if (base, _vague(index)) == (_TABLE, _PUBLIC) else _PUBLIC

    def _address(self, memory: Memory) -> _Fact:
        if (address := self._sum(memory)) is None:
            raise NotProved("an address may depend on a secret")
        return address

    def _get(self, operand: Operand) -> _Fact:
        if isinstance(operand, int):
            return _Public(False, operand)
        if isinstance(operand, Register):
            fact = self._state.registers.get(operand.name)
        elif isinstance(address := self._address(operand), _Stack):
            fact = self._state.slots.get(address)
        else:
            fact = _PUBLIC if address == _TABLE else None
        return fact if operand.size == 8 else _PUBLIC if _is_public(fact) else None

    def _set(self, operand: Operand, fact: _Fact) -> None:
        assert not isinstance(operand, int)
        if operand.size != 8:
            # A write of 32 bits clears the rest of a register, and a narrower one keeps it.
            whole = isinstance(operand, Register) and (operand.size == 4 or _is_public(self._get(operand)))
            fact = _PUBLIC if whole and _is_public(fact) else None
        if isinstance(operand, Memory):
            if isinstance(address := self._address(operand), _Stack):
                self._store(address, operand.size, fact)
            return
        self._state.registers[operand.name] = fact
        if operand.name == self._abi.stack and isinstance(fact, _Stack):
            self._forget([slot for slot in self._state.slots if _may_be_below(slot, fact)])

    def _store(self, at: _Stack, size: int, fact: _Fact) -> None:
        self._reach = max(self._reach, at.offset + size)
        slots = self._state.slots
        end = at.plus(size)
        self._forget([s for s in slots if _may_be_below(s, end) and _may_be_below(at, s.plus(8))])
        # A callee or a signal may overwrite what lies below the stack pointer.
        top = self._state.registers.get(self._abi.stack)
        if fact and isinstance(top, _Stack) and not _may_be_below(at, top):
            slots[at] = fact

    def _forget(self, slots: list[_Stack]) -> None:
        for slot in slots:
            del self._state.slots[slot]


def _may_be_below(a: _Stack, b: _Stack) -> bool:
    return a.offset - a.slack(b) < b.offset
