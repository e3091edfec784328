"""Instructions for a function of one lane, whose values are words in general registers.

The code names any number of virtual registers, such as %7, and `colour` then finds real ones. A word of the
frame below all whose addresses are taken is such a register too, so it goes round loops without a store.
"""

from collections.abc import Collection, Sequence

from ...limb.builder import WORD
from ...limb.ir import (
    Address,
    Assign,
    Block,
    Branch,
    Call,
    Chain,
    Comment,
    Constant,
    Function,
    Loop,
    Move,
    Op,
    Operand,
    Part,
    Scalar,
    Step,
    Store,
    Value,
    walk,
)
from ...limb.order import reads
from ..common.flow import Flow
from ..common.listing import signed_word
from ..common.variables import first_buffer
from .code import JUMP_IF, Callee, Instruction, Label, Line, Listing, MachineOperand, Memory
from .colour import CLEAR
from .flags import other_chain, stays_in_flag
from .scalars import ARGUMENT_REGISTERS

_Source = str | int | Memory
_PLAIN = {
    Op.ADD: "add",
    Op.ADD_WORD: "add",
    Op.SUB: "sub",
    Op.SUB_WORD: "sub",
    Op.AND: "and",
    Op.MUL_LOW: "imul",
    Op.SHIFT_LEFT: "shl",
    Op.SHIFT_RIGHT: "shr",
}
# These take their last operand from the carry flag.
_WITH_CARRY = {Op.ADD_WORD: "adc", Op.SUB: "sbb", Op.SUB_WORD: "sbb", Op.IF_CARRY: "cmovc"}
# What computes the same from the operands in the other order.
_SWAPPED = {"cmovc": "cmovnc", **{name: name for name in ("add", "adc", "adcx", "adox", "and", "imul")}}
_IN_TURNS = {Chain.FIRST: "adcx", Chain.SECOND: "adox"}
_HALVES = (Op.MUL_HIGH, Op.MUL_LOW)
_ZERO = Constant("zero", (0,))
_SCALAR = {"add": "add", "sub": "sub", "mul": "imul", "and": "and", "shr": "shr"}
_NO_STACK = "code on words has no arguments on the stack"


class WordSelector(Flow):
    """`frame_bytes` is what stays in memory. `weights` says how hot each line of the listing is."""

    def __init__(self, function: Function) -> None:
        assert len(function.parameters) <= len(ARGUMENT_REGISTERS), _NO_STACK
        assert function.result is None, "code on words returns nothing"
        self.listing = Listing()
        super().__init__(self.listing)
        self.weights: list[float] = []
        self._names: dict[Value | Scalar | int, _Source] = {}
        self._count = 0
        # Values with a register of their own, which the instruction that reads them last may overwrite.
        self._owners: set[Value] = set()
        # The carries that are now in flags, the flags that are known to be 0, and the first line
        # from which nothing has used a flag.
        self._in_flags: set[Value] = set()
        self._clear: set[Chain] = set()
        self._flags_idle = 0
        self._kept_from = first_buffer(function)
        self.frame_bytes = function.frame_bytes - self._kept_from
        for parameter, register in zip(function.parameters, ARGUMENT_REGISTERS, strict=False):
            self._put("mov", self._variable(parameter), register)
        assigned = {step.target for step in walk(function.body) if isinstance(step, Assign)}
        self._given = {self._variable(p) for p in function.parameters if p not in assigned}
        self.block(function.body)

    def block(self, block: Block) -> None:
        last_use = {value: position for position, step in enumerate(block) for value in reads(step)}
        twins = {(v.op, reads(v)): v for v in reversed(block) if isinstance(v, Value) and v.op in _HALVES}
        in_rdx = None
        for position, step in enumerate(block):
            if not isinstance(step, Value):
                self._statement(step)
                in_rdx = None
            elif step.op in (Op.LOAD, Op.GATHER):
                self._load(step, block[position : last_use[step]])
            elif step.op is Op.CARRY:
                self._carry(step, block[position + 1 : last_use[step] + 1])
            elif step.op in _HALVES and (self._in_flags or (Op.MUL_HIGH, reads(step)) in twins):
                # Unlike imul, mulx changes no flag.
                if step not in self._names:
                    left, right = reads(step)
                    if in_rdx is not left:
                        self._put("mov", "rdx", self._source(in_rdx := left))
                    self._multiply(
                        "rdx" if right is left else self._source(right, immediate=False),
                        [step if op is step.op else twins.get((op, reads(step))) for op in _HALVES],
                    )
            elif step.source is step:
                self._compute(step, [v for v in reads(step) if last_use[v] == position])
            self._in_flags = {carry for carry in self._in_flags if last_use[carry] > position}

    def _load(self, value: Value, lifetime: Block) -> None:
        """A word stays where it is, as an operand, if nothing can change it before its last use."""
        size = value.detail.size if isinstance(value.detail, Part) else 8
        place = self._place(
            value.detail.addresses[0] if isinstance(value.detail, Part) else value.address, size
        )
        if size < 8:
            self._names[value] = self._fresh()
            self._put("mov" if size == 4 else "movzx", self._names[value], place)
        elif all(isinstance(step, Value | Comment) or self._spares(step, place) for step in lifetime):
            self._names[value] = place
        else:
            self._define(value, place)

    def _spares(self, step: Step, place: str | Memory) -> bool:
        if not isinstance(step, Store):
            return False
        written = self._place(step.address, 8)
        if isinstance(written, str) or isinstance(place, str):
            return written != place
        if written.base == place.base == "rsp":
            return not (written.index or place.index) and abs(written.offset - place.offset) >= 8
        # What a function is given lies outside its own frame.
        return written.base == "rsp" and place.base in self._given

    def _multiply(self, source: _Source, halves: Sequence[Value | None]) -> None:
        """By rdx."""
        high, low = self._fresh(), self._fresh()
        if isinstance(source, Memory) and source.base in self._given:
            # A caller may have just stored it, and Zen forwards a store at once only to a plain load.
            self._put("mov", low, source)
            source = low
        self._put("mulx", high, low, source)
        for half, register in zip(halves, (high, low), strict=True):
            if half and half not in self._names:
                self._names[half] = register
                self._owners.add(half)

    def _carry(self, carry: Value, lifetime: Block) -> None:
        chain = carry.args[0].detail
        if stays_in_flag(carry, lifetime):
            self._in_flags.add(carry)
        elif isinstance(chain, Chain):
            self._put(_IN_TURNS[chain], self._define(carry, 0), Memory(_ZERO))
            self._clear.add(chain)
        else:
            self._put("adc", self._define(carry, 0), 0)

    def _compute(self, value: Value, ending: Collection[Value]) -> None:
        """`ending` are the operands that nothing reads afterwards."""
        operands = list(reads(value))
        chain = value.detail if isinstance(value.detail, Chain) else None
        carried = operands[-1] in self._in_flags or len(operands) == 3
        if chain and not self._in_flags and self._clear != set(Chain):
            self._clear_flags()
        assert not chain or carried or chain in self._clear
        if carried and (carry := operands.pop()) not in self._in_flags:
            assert not chain, "that would change the other chain's flag"
            # All ones plus a carry of 1 sets the flag again.
            spare = self._fresh()
            self._put("mov", spare, -1)
            self._put("add", spare, self._source(carry))
        mnemonic = _IN_TURNS[chain] if chain else (_WITH_CARRY if carried else _PLAIN)[value.op]
        free = self._owners.intersection(ending)

        def merit(operand: Value) -> tuple[bool, bool, bool]:
            """Of being overwritten. A constant can be loaded before the other operand is ready."""
            source = self._source(operand)
            early = isinstance(source, Memory) and isinstance(source.base, Constant)
            return operand in free, early, isinstance(source, str)

        if mnemonic in _SWAPPED and merit(operands[-1]) > merit(operands[0]):
            mnemonic, operands = _SWAPPED[mnemonic], operands[::-1]
        left, *others = operands
        immediate = not chain and value.op is not Op.IF_CARRY
        right = self._source(others[0], immediate) if others else 0 if immediate else Memory(_ZERO)
        if left in free:
            register = self._names[value] = str(self._names[left])
            self._owners.add(value)
        else:
            register = self._define(value, self._source(left))
        self._operate(mnemonic, register, value.count if isinstance(value.detail, int) else right)
        if chain and sum(argument.bound.high for argument in value.args) <= WORD.high:
            self._clear.add(chain)

    def _clear_flags(self) -> None:
        """As early as can be, before a product takes up the last registers."""
        self.listing.lines.insert(self._flags_idle, Instruction(CLEAR, (self._fresh(),), self.listing.runs))
        self.weights.insert(self._flags_idle, self.heat)
        self._clear = set(Chain)

    def _statement(self, step: Step) -> None:
        match step:
            case Comment():
                self._line(step)
            case Store(address, value):
                self._copy(self._place(address, step.size or 8), self._source(value.source))
            case Move(target, source, size, None):
                origin = self._place(source, size) if isinstance(source, Address) else self._operand(source)
                self._copy(self._place(target, size), origin)
            case Assign():
                self.assign(step)
            case Loop() | Branch():
                self.control(step)
            case Call(function, arguments):
                assert len(arguments) <= len(ARGUMENT_REGISTERS), _NO_STACK
                for register, argument in zip(ARGUMENT_REGISTERS, arguments, strict=False):
                    self._set(register, argument)
                self._put("call", Callee(function), *ARGUMENT_REGISTERS[: len(arguments)])
            case _:
                raise AssertionError(f"no instructions for {step}")

    def assign(self, step: Assign) -> None:
        target = self._variable(step.target)
        if step.operator == "load":
            assert isinstance(step.left, Address)
            self._put("mov", target, self._place(step.left, 8))
            return
        assert step.right != step.target
        if step.left != step.target:
            self._set(target, step.left)
        if step.operator != "copy":
            self._operate(_SCALAR[step.operator], target, self._operand(step.right))

    def jump_if(self, left: Scalar, comparison: str, right: Scalar | int, label: int) -> None:
        self._put("cmp", self._variable(left), self._operand(right))
        self._put(JUMP_IF[comparison], Label(label))

    def jump(self, label: int) -> None:
        self._put("jmp", Label(label))

    def place(self, label: int) -> None:
        self._line(Label(label))

    def _operate(self, mnemonic: str, register: str, source: _Source) -> None:
        if mnemonic == "imul" and isinstance(source, int):
            self._put(mnemonic, register, register, source)
        else:
            self._put(mnemonic, register, source)

    def _copy(self, target: str | Memory, source: _Source) -> None:
        if isinstance(target, Memory) and (isinstance(source, Memory) or target.size < 8):
            narrow = isinstance(source, Memory) and source.size < 4
            self._put("movzx" if narrow else "mov", register := self._fresh(), source)
            source = register
        self._put("mov", target, source)

    def _set(self, register: str, operand: Operand) -> None:
        if isinstance(operand, Address):
            self._put("lea", register, self._place(operand, 8))
        else:
            self._put("mov", register, self._operand(operand))

    def _define(self, value: Value, source: _Source) -> str:
        register = self._names[value] = self._fresh()
        self._owners.add(value)
        self._put("mov", register, source)
        return register

    def _source(self, value: Value, immediate: bool = True) -> _Source:
        if not isinstance(value.detail, Constant):
            return self._names[value]
        number = signed_word(value.detail.words[0])
        return number if immediate and -1 << 31 <= number < 1 << 31 else Memory(value.detail)

    def _operand(self, operand: Scalar | int) -> str | int:
        return operand if isinstance(operand, int) else self._variable(operand)

    def _place(self, address: Address, size: int) -> str | Memory:
        index = self._variable(address.index) if address.index else None
        if isinstance(address.base, Scalar):
            return Memory(self._variable(address.base), address.offset, index, size)
        assert address.base is None
        if address.offset >= self._kept_from:
            return Memory("rsp", address.offset - self._kept_from, index, size)
        assert size == 8 and index is None
        return self._variable(address.offset)

    def _variable(self, key: Scalar | int) -> str:
        if key not in self._names:
            self._names[key] = self._fresh()
        return str(self._names[key])

    def _fresh(self) -> str:
        self._count += 1
        return f"%{self._count}"

    def _put(self, mnemonic: str, *operands: MachineOperand) -> None:
        self.listing.put(mnemonic, *operands)
        self.weights.append(self.heat)
        if mnemonic not in ("mov", "mulx"):
            self._flags_idle = len(self.weights)
            self._clear = {chain for chain in self._clear if mnemonic == _IN_TURNS[other_chain(chain)]}

    def _line(self, line: Line) -> None:
        self.listing.lines.append(line)
        self.weights.append(self.heat)
        self._flags_idle, self._clear = len(self.weights), set()
