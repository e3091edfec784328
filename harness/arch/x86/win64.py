"""Shows that an export keeps Win64's convention there, and calls the code that is proved under System V."""

from dataclasses import replace

from ...errors import NotProved
from ...prove.code import Code
from ...prove.frames import PAGE
from ...prove.instruction import CONDITIONS, Instruction, Memory, Operand, Register
from .abi import ARGUMENT_REGISTERS, SAVED_REGISTERS

DEFINE = "-DLG_WIN64"
_ARGUMENTS = ("rcx", "rdx", "r8", "r9")
# Of a vector register, only the low 16 bytes are preserved, and only those are followed.
_SAVED = (*SAVED_REGISTERS, "rsi", "rdi", *(f"zmm{number}" for number in range(6, 16)))
_MAX_STEPS = 1000

# What the caller gave, by a name; or an address in the code.
_Value = str | int | None


class Win64:
    """`plain` and `windows` are one file, assembled without and with DEFINE."""

    def __init__(self, plain: Code, windows: Code) -> None:
        self._plain, self._windows = plain, windows
        self._alike: set[tuple[int, int]] = set()

    def prove(self, symbol: str, parameters: int, returns: bool) -> None:
        if symbol not in self._windows.symbols:
            raise NotProved("it is missing on Win64")
        routine = _Entry(self._windows, parameters).run(self._windows.symbols[symbol], returns)
        if self._plain.tables[1] != self._windows.tables[1]:
            raise NotProved("its constants differ on Win64")
        pending, seen = [(self._plain.symbols[symbol], routine)], set()
        while pending:
            if (pair := pending.pop()) not in seen and pair not in self._alike:
                seen.add(pair)
                pending += self._compare(*pair)
        self._alike |= seen

    def _compare(self, ours: int, theirs: int) -> list[tuple[int, int]]:
        """Up to the next branch or call. Gives where the two then go."""
        while True:
            a = self._plain.instruction(ours)
            size, relative = a.following - ours, any(getattr(o, "base", "") == "rip" for o in a.operands)
            goes = a.mnemonic in ("call", "jmp") or a.mnemonic in CONDITIONS
            if goes or relative or self._plain.constant(ours, size) != self._windows.constant(theirs, size):
                b = self._windows.instruction(theirs)
                if _placeless(a, self._plain, goes) != _placeless(b, self._windows, goes):
                    raise NotProved(f"on Win64 it has other code: {self._windows.describe(theirs)}")
                size = b.following - theirs
            ours, theirs = a.following, theirs + size
            if goes:
                (here,), (there,) = a.operands, b.operands
                assert isinstance(here, int) and isinstance(there, int)
                return [(here, there)] if a.mnemonic == "jmp" else [(here, there), (ours, theirs)]
            if a.mnemonic == "ret":
                return []


def _placeless(instruction: Instruction, code: Code, goes: bool) -> tuple[object, ...]:
    """With constants by their place among the others, and without a branch's target."""

    def placeless(operand: Operand) -> object:
        if isinstance(operand, Memory) and operand.base == "rip":
            start, data = code.tables
            if not start <= operand.offset < start + len(data):
                raise NotProved("a constant lies outside the read-only data")
            return replace(operand, offset=operand.offset - start)
        return "an address" if goes and isinstance(operand, int) else operand

    return instruction.mnemonic, instruction.taken, *map(placeless, instruction.operands)


class _Entry:
    """Runs the entry code, which only moves values. Places on the stack are offsets from rsp on entry."""

    def __init__(self, code: Code, parameters: int) -> None:
        self._code, self._top = code, 0
        self._arguments = [f"argument {number}" for number in range(parameters)]
        self._registers: dict[str, _Value] = {name: name for name in _SAVED}
        self._registers.update(zip(_ARGUMENTS, self._arguments, strict=False))
        # Each value with its size. The caller leaves room above the return address for the first four too.
        self._stack: dict[int, tuple[_Value, int]] = {0: ("the return address", 8)}
        self._stack |= {
            8 + 8 * k: (name, 8) for k, name in enumerate(self._arguments) if k >= len(_ARGUMENTS)
        }
        self._routine: int | None = None

    def run(self, address: int, returns: bool) -> int:
        """Gives the routine that it calls."""
        for _ in range(_MAX_STEPS):
            try:
                instruction = self._code.instruction(address)
                if (instruction.mnemonic, instruction.operands) == ("ret", ()):
                    return self._finish(returns)
                address = self._step(instruction)
            except NotProved as reason:
                raise NotProved(f"in its Win64 entry, {self._code.located(reason, address)}") from None
        raise NotProved("its Win64 entry does not return")

    def _step(self, instruction: Instruction) -> int:
        match instruction.mnemonic, instruction.operands:
            case "jmp", [int(target)]:
                return target
            case "endbr64", []:
                pass
            case "lea", [Register(size=8) as target, Memory("rip", offset=address)]:
                self._set(target, address)
            case "add" | "sub" as mnemonic, [Register("rsp", 8), int(size)]:
                self._move(size if mnemonic == "add" else -size)
            case "push", [Register() as source]:
                self._move(-8)
                self._set(Memory("rsp", None, 1, 0, 8, False), self._get(source))
            case "pop", [Register() as target]:
                self._set(target, self._get(Memory("rsp", None, 1, 0, 8, False)))
                self._move(8)
            case ("mov", [Register(size=8) | Memory(size=8) as target, Register() | Memory() as source]) | (
                "vmovaps" | "movaps",
                [Register(size=16) | Memory(size=16) as target, Register() | Memory() as source],
            ):
                self._set(target, self._get(source))
            case "call", [Register() as target]:
                self._call(self._get(target))
            case _:
                raise NotProved("this instruction is not modelled")
        return instruction.following

    def _call(self, routine: _Value) -> None:
        if not isinstance(routine, int) or self._routine is not None:
            raise NotProved("it must call one routine, once")
        if self._top % 16 != 8:
            raise NotProved("the stack is misaligned at the call")
        stacked = range(0, 8 * len(self._arguments[len(ARGUMENT_REGISTERS) :]), 8)
        passed = [self._registers.get(name) for name in ARGUMENT_REGISTERS]
        passed += [self._get(Memory("rsp", None, 1, offset, 8, False)) for offset in stacked]
        if passed[: len(self._arguments)] != self._arguments:
            raise NotProved("it does not hand on its arguments")
        for offset in stacked:
            del self._stack[self._top + offset]  # They are the callee's now.
        self._registers = {name: self._registers.get(name) for name in SAVED_REGISTERS} | {
            "rax": "the result"
        }
        self._routine = routine

    def _finish(self, returns: bool) -> int:
        if self._routine is None or (returns and self._registers.get("rax") != "the result"):
            raise NotProved("it does not return the routine's result")
        if self._top or self._stack.get(0) != ("the return address", 8):
            raise NotProved("the return address is lost")
        for name in _SAVED:
            if self._registers.get(name) != name:
                raise NotProved(f"it does not preserve {name.replace('zmm', 'xmm')}")
        return self._routine

    def _move(self, by: int) -> None:
        """Win64 has no red zone."""
        self._top += by
        if not 8 - PAGE <= self._top <= 0:
            raise NotProved("the stack pointer leaves the frame, or may step over a guard page")
        self._stack = {at: held for at, held in self._stack.items() if at >= self._top}

    def _place(self, memory: Memory) -> int:
        at = self._top + memory.offset
        if memory.base != "rsp" or memory.index or memory.offset < 0:
            raise NotProved("an access lies outside the stack")
        if (at + 8) % memory.size:
            raise NotProved("an access is misaligned")
        return at

    def _get(self, source: Register | Memory) -> _Value:
        if isinstance(source, Register):
            return self._registers.get(source.name)
        value, size = self._stack.get(self._place(source), (None, 0))
        return value if size == source.size else None

    def _set(self, target: Register | Memory, value: _Value) -> None:
        if isinstance(target, Register):
            if target.name == "rsp":
                raise NotProved("the stack pointer is not known")
            self._registers[target.name] = value
            return
        at = self._place(target)
        if at + target.size > 8 + 8 * len(_ARGUMENTS):
            raise NotProved("it writes to its caller's frame")
        apart = (held for held in self._stack.items() if not at - held[1][1] < held[0] < at + target.size)
        self._stack = dict(apart) | {at: (value, target.size)}
