"""General registers, as a write-through cache of variables that live in the frame.

Scalar work is only addresses and counts, so this costs little, and calls need save nothing. A variable
that is never reloaded is never stored either, which leaves a plain kernel with no scalar code at all.
"""

from collections.abc import Iterable, Sequence

from ...limb.ir import Address, Assign, Call, Move, Operand, Scalar, Table
from .code import Callee, Instruction, Line, Listing, Memory

ARGUMENT_REGISTERS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
_REGISTERS = (*ARGUMENT_REGISTERS, "r10", "r11")
_SCRATCH = "rax"
# Each of these operators is its own mnemonic.
_ARITHMETIC = ("add", "sub", "and", "shr")


class Scalars:
    def __init__(self, listing: Listing, parameters: Sequence[Scalar], frame_start: int) -> None:
        self._listing = listing
        self._frame_start = frame_start
        self._cached: dict[Scalar | Table, str] = {}  # least recently used first
        self._slots: dict[Scalar, Memory] = {}
        self._stores: list[tuple[Scalar, Instruction]] = []
        self._reloaded: set[Scalar] = set()
        self.slot_bytes = 0
        for position, parameter in enumerate(parameters):
            if position < len(ARGUMENT_REGISTERS):
                self._cached[parameter] = ARGUMENT_REGISTERS[position]
                self.write_back(parameter)
            else:
                self._slots[parameter] = Memory("rbp", 16 + 8 * (position - len(ARGUMENT_REGISTERS)))

    @property
    def uses_frame(self) -> bool:
        return bool(self._reloaded)

    def without_idle_stores(self) -> list[Line]:
        idle = {id(store) for variable, store in self._stores if variable not in self._reloaded}
        return [line for line in self._listing.lines if id(line) not in idle]

    def forget(self) -> None:
        self._cached.clear()

    def pin(self, variables: Iterable[Scalar | Table]) -> bool:
        """Loads them all, if they fit, so that code which uses no others changes no register."""
        distinct = list(dict.fromkeys(variables))
        if len(distinct) > len(_REGISTERS):
            return False
        for variable in sorted(distinct, key=lambda v: v not in self._cached):
            self.register(variable)
        return True

    def register(self, variable: Scalar | Table) -> str:
        known = variable in self._cached
        register = self._claim(variable)
        if not known:
            self._load(register, variable)
        return register

    def value(self, operand: Scalar | int) -> str | int:
        return operand if isinstance(operand, int) else self.register(operand)

    def memory(self, address: Address, size: int) -> Memory:
        index = self.register(address.index) if address.index else None
        if address.base is None:
            return Memory("rsp", self._frame_start + address.offset, index, size)
        if isinstance(address.base, Table) and index is None:
            return Memory(address.base, address.offset, size=size)
        return Memory(self.register(address.base), address.offset, index, size)

    def write_back(self, variable: Scalar) -> None:
        self._stores.append(
            (variable, self._listing.put("mov", self._slot(variable), self._cached[variable]))
        )

    def assign(self, step: Assign) -> None:
        put = self._listing.put
        right = self.value(step.right)
        if step.left == step.target and step.operator in _ARITHMETIC:
            put(step.operator, self.register(step.target), right)
            self.write_back(step.target)
            return
        left = self.memory(step.left, 8) if isinstance(step.left, Address) else self.value(step.left)
        result = _SCRATCH if step.right == step.target else self._claim(step.target)
        scales = step.operator == "mul" and isinstance(left, str) and isinstance(right, int)
        if not scales:
            put("lea" if isinstance(left, Memory) and step.operator != "load" else "mov", result, left)
        if step.operator == "mul":
            put("imul", result, *([left if scales else result] if isinstance(right, int) else []), right)
        elif step.operator in _ARITHMETIC and (right != 0 or step.operator == "and"):
            put(step.operator, result, right)
        if result == _SCRATCH:
            put("mov", self._claim(step.target), result)
        self.write_back(step.target)

    def move(self, step: Move) -> None:
        put = self._listing.put
        if not isinstance(step.source, Address):
            put("mov", self.memory(step.target, step.size), self.value(step.source))
            return
        source = self.memory(step.source, step.size)
        put(*(("mov", _SCRATCH) if step.size == 8 else ("movzx", "eax")), source)
        if step.swap:
            put("bswap", _SCRATCH)
        put("mov", self.memory(step.target, step.size), _SCRATCH if step.size == 8 else "al")

    def call(self, step: Call) -> None:
        """Arguments come from the frame, so that none can overwrite another's register."""
        self.forget()
        for position, argument in enumerate(step.arguments):
            on_stack = position - len(ARGUMENT_REGISTERS)
            self._load_operand(_SCRATCH if on_stack >= 0 else ARGUMENT_REGISTERS[position], argument)
            if on_stack >= 0:
                self._listing.put("mov", Memory("rsp", 8 * on_stack), _SCRATCH)
        self._listing.put("call", Callee(step.function))

    def _load_operand(self, register: str, operand: Operand) -> None:
        put = self._listing.put
        if isinstance(operand, int):
            put("mov", register, operand)
        elif isinstance(operand, Scalar):
            self._load(register, operand)
        else:
            if isinstance(operand.base, Scalar):
                self._load(register, operand.base)
                if operand.offset:
                    put("add", register, operand.offset)
            else:
                put("lea", register, self.memory(Address(operand.base, operand.offset), 8))
            if operand.index:
                self._reloaded.add(operand.index)
                put("add", register, self._slot(operand.index))

    def _load(self, register: str, variable: Scalar | Table) -> None:
        if isinstance(variable, Table):
            self._listing.put("lea", register, Memory(variable))
        else:
            self._reloaded.add(variable)
            self._listing.put("mov", register, self._slot(variable))

    def _claim(self, variable: Scalar | Table) -> str:
        register = self._cached.pop(variable, None)
        if register is None:
            free = [candidate for candidate in _REGISTERS if candidate not in self._cached.values()]
            register = free[0] if free else self._cached.pop(next(iter(self._cached)))
        self._cached[variable] = register
        return register

    def _slot(self, variable: Scalar) -> Memory:
        if variable not in self._slots:
            self.slot_bytes += 8
            self._slots[variable] = Memory("rbp", -self.slot_bytes)
        return self._slots[variable]
