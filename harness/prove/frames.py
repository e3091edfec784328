"""Shows that on no path does the stack pointer step over a guard page, or stand misaligned at a call."""

from dataclasses import dataclass

from ..errors import NotProved
from .code import Code
from .instruction import ARITHMETIC, CONDITIONS, INERT, Instruction, Memory, Operand, Register
from .reached import EachRoutine

PAGE = 4096
_ALIGNMENT = 16
_MOVES = frozenset({"mov", "movzx", "lea", "bswap", "pop"})


@dataclass(frozen=True, slots=True)
class _Place:
    """An address at most `gap` bytes below touched stack. It is `phase` modulo 16, if that is known."""

    gap: int
    phase: int | None

    def plus(self, offset: int) -> "_Place":
        phase = None if self.phase is None else (self.phase + offset) % _ALIGNMENT
        return _Place(max(self.gap - offset, 0), phase)


# The registers that hold a place on the stack, or a known number.
_State = dict[str, _Place | int]


def _merged(a: _State, b: _State) -> _State:
    merged: _State = {}
    for name, one in a.items():
        other = b.get(name)
        if isinstance(one, _Place) and isinstance(other, _Place):
            merged[name] = _Place(max(one.gap, other.gap), one.phase if one.phase == other.phase else None)
        elif one == other:
            merged[name] = one
    return merged


def _within_a_page(place: _Place) -> None:
    if place.gap > PAGE:
        raise NotProved("it may step over a guard page")


class Frames(EachRoutine):
    def __init__(self, code: Code) -> None:
        super().__init__(code)
        self._abi = code.abi
        # A call on x86 touches the stack. One with a link register leaves a gap, which may be half a page.
        self._on_entry = _Place(PAGE // 2, 0) if code.abi.link else _Place(0, 8)

    def _routine(self, entry: int) -> set[int]:
        states: dict[int, _State] = {entry: {self._abi.stack: self._on_entry}}
        pending, callees = {entry}, set[int]()
        while pending:
            pending.remove(address := min(pending))
            state = dict(states[address])
            try:
                while (
                    targets := self._step(step := self._code.instruction(address), state, callees)
                ) is None:
                    address = step.following
            except NotProved as reason:
                raise self._code.located(reason, address) from None
            for target in targets:
                if (merged := _merged(state, states.get(target, state))) != states.get(target):
                    states[target] = merged
                    pending.add(target)
        return callees

    def _step(self, instruction: Instruction, state: _State, callees: set[int]) -> tuple[int, ...] | None:
        """Where control may go, if the instruction ends a block."""
        mnemonic, operands, stack = instruction.mnemonic, instruction.operands, self._abi.stack
        top = state[stack]
        assert isinstance(top, _Place)
        for operand in operands if mnemonic not in ("lea", "nop") else ():
            if isinstance(operand, Memory) and operand.base == stack and not operand.index:
                _within_a_page(top.plus(operand.offset))
                state[stack] = top = _Place(min(top.gap, max(operand.offset, 0)), top.phase)
        match mnemonic, operands:
            case "ret", []:
                return ()
            case "jmp", [int(target)]:
                return (target,)
            case _, [*_, int(target)] if mnemonic in CONDITIONS:
                return target, instruction.following
            case "call", [int(target)]:
                if top.phase != 0:
                    raise NotProved("the stack may be misaligned at a call")
                if top.gap > (self._on_entry.gap if self._abi.link else PAGE - 8):
                    raise NotProved("a call may step over a guard page")
                callees.add(target)
                for name in state.keys() - {stack, *self._code.preserved(target)}:
                    del state[name]
                state[stack] = top if self._abi.link else _Place(0, 0)
            case "push", _:
                self._move(state, top.plus(-8))
                state[stack] = _Place(0, top.plus(-8).phase)
            case "cmp", _:
                pass
            case _ if not _is_plain(instruction):
                raise NotProved("unknown instruction")
            case _:
                if mnemonic == "pop":
                    self._move(state, top.plus(8))
                self._assign(instruction, state)
        return None

    def _assign(self, instruction: Instruction, state: _State) -> None:
        value = _result(instruction, state)
        for target in instruction.destinations:
            if not isinstance(target, Register):
                continue
            if target.name == self._abi.stack:
                self._move(state, value)
            elif value is None or (isinstance(value, _Place) and value.gap > PAGE):
                state.pop(target.name, None)
            else:
                state[target.name] = value

    def _move(self, state: _State, top: _Place | int | None) -> None:
        if not isinstance(top, _Place):
            raise NotProved("the stack pointer is not known")
        _within_a_page(top)
        if self._abi.link and top.phase != 0:
            raise NotProved("the stack pointer may be misaligned")
        state[self._abi.stack] = top


def _is_plain(instruction: Instruction) -> bool:
    """Whether it is known not to branch, to touch any memory that it names, and to list all that it writes.

    A prefetch would pass for a probe, `xchg` could move the stack pointer unseen, and `loop` branches.
    """
    if instruction.vector or instruction.computation:
        return True
    mnemonic = instruction.mnemonic
    return (
        mnemonic in INERT or mnemonic in _MOVES or (mnemonic in ARITHMETIC and len(instruction.operands) > 1)
    )


def _result(instruction: Instruction, state: _State) -> _Place | int | None:
    def known(operand: Operand) -> _Place | int | None:
        if isinstance(operand, Register):
            return state.get(operand.name)
        return operand if isinstance(operand, int) else None

    mnemonic, operands = instruction.mnemonic, instruction.operands
    if mnemonic not in ("mov", "lea", "add", "sub", "and") or getattr(operands[0], "size", 0) != 8:
        return None
    a, b = map(known, operands[-2:])
    if isinstance(address := operands[-1], Memory) and mnemonic == "lea" and not address.index:
        mnemonic, a, b = "add", state.get(address.base), address.offset
    result: _Place | int | None = None
    match mnemonic, a, b:
        case "mov", _, _:
            result = b
        case "add", int(left), int(right):
            result = left + right
        case ("add", _Place() as place, int(offset)) | ("add", int(offset), _Place() as place):
            result = place.plus(offset)
        case "sub", _Place() as place, int(offset):
            result = place.plus(-offset)
        case "and", _Place(gap, phase), -16 | -32 | -64 as mask:
            result = _Place(gap - mask - _ALIGNMENT + (_ALIGNMENT - 1 if phase is None else phase), 0)
    return result
