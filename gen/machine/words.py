"""Instructions for a function of one lane, whose values are words in general registers.

The code names any number of virtual registers, such as %7, and `colour` then finds real ones. A word of the
frame below all whose addresses are taken is such a register too, so it goes round loops without a store.
"""

from collections import Counter
from collections.abc import Iterator

from ..limb.ir import (
    Address,
    Assign,
    Block,
    Branch,
    Call,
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
from ..limb.order import reads
from .code import JUMP_IF, JUMP_UNLESS, Callee, Label, Line, Listing, MachineOperand, Memory
from .scalars import ARGUMENT_REGISTERS

_Source = str | int | Memory
_PLAIN = {Op.ADD: "add", Op.SUB: "sub", Op.AND: "and", Op.MUL_LOW: "imul"}
_SHIFTS = {Op.SHIFT_LEFT: "shl", Op.SHIFT_RIGHT: "shr"}
_CARRYING = {Op.ADD_WORD: ("add", "adc"), Op.SUB_WORD: ("sub", "sbb")}
_SCALAR = {"add": "add", "sub": "sub", "mul": "imul", "and": "and", "shr": "shr"}
# How often a loop of unknown length is taken to turn, when registers are shared out.
_TURNS = 16


class WordSelector:
    """`frame_bytes` is what stays in memory. `weights` says how hot each line of the listing is."""

    def __init__(self, function: Function) -> None:
        self.listing = Listing()
        self.weights: list[float] = []
        self._weight = 1.0
        self._names: dict[Value | Scalar | int, _Source] = {}
        self._count = 0
        passed = [a for step in walk(function.body) for a in _addresses_taken(step) if a.base is None]
        self._kept_from = min((address.offset for address in passed), default=function.frame_bytes)
        self.frame_bytes = function.frame_bytes - self._kept_from
        for parameter, register in zip(function.parameters, ARGUMENT_REGISTERS, strict=False):
            self._put("mov", self._variable(parameter), register)
        self._block(function.body)

    def _block(self, block: Block, exit_: Label | None = None) -> None:
        """`exit_` is where control goes afterwards, which spares a last branch a jump to a jump."""
        last_use = {value: position for position, step in enumerate(block) for value in reads(step)}
        uses = Counter(value for step in block for value in reads(step))
        twins = {
            (v.op, reads(v)): v for v in block if isinstance(v, Value) and v.op in (Op.MUL_LOW, Op.MUL_HIGH)
        }
        in_flag = in_rdx = None
        for position, step in enumerate(block):
            if isinstance(step, Branch):
                self._branch(step, step.repeats, exit_ if position == len(block) - 1 else None)
                in_rdx = None
            elif not isinstance(step, Value):
                self._statement(step)
                in_rdx = None
            elif step.op in (Op.LOAD, Op.GATHER):
                self._load(step, block[position : last_use[step]])
            elif step.op is Op.CARRY:
                in_flag = step if uses[step] == 1 and _goes_straight_on(block, position) else None
                if in_flag is None:
                    self._put("adc", self._define(step, 0), 0)
            elif step.op in (Op.MUL_LOW, Op.MUL_HIGH) and (Op.MUL_HIGH, reads(step)) in twins:
                if step not in self._names:
                    left, right = reads(step)
                    if in_rdx is not left:
                        self._put("mov", "rdx", self._source(left))
                    halves = [twins.get((op, reads(step))) for op in (Op.MUL_HIGH, Op.MUL_LOW)]
                    registers = [self._fresh(), self._fresh()]
                    self._put("mulx", *registers, self._source(right, immediate=False))
                    self._names.update((v, r) for v, r in zip(halves, registers, strict=True) if v)
                    in_rdx = left
            elif step.source is step:
                self._compute(step, in_flag)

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
        return written != place and (isinstance(written, str) or isinstance(place, str))

    def _compute(self, value: Value, in_flag: Value | None) -> None:
        operands = list(reads(value))
        if value.op in _SHIFTS:
            self._put(_SHIFTS[value.op], self._define(value, self._source(operands[0])), value.count)
            return
        carried = operands[-1] is in_flag
        if value.op in _CARRYING:
            mnemonic = _CARRYING[value.op][carried or len(operands) == 3]
            if carried:
                operands.pop()
            elif len(operands) == 3:
                # All ones plus a carry of 1 sets the flag again.
                spare = self._fresh()
                self._put("mov", spare, -1)
                self._put("add", spare, self._source(operands.pop()))
        else:
            mnemonic = _PLAIN[value.op]
        left, right = (*map(self._source, operands), 0)[:2]
        if mnemonic not in ("sub", "sbb") and isinstance(right, str) and not isinstance(left, str):
            left, right = right, left
        self._operate(mnemonic, self._define(value, left), right)

    def _statement(self, step: Step) -> None:
        match step:
            case Comment():
                self._line(step)
            case Store(address, value):
                self._copy(self._place(address, step.size or 8), self._source(value.source))
            case Move(target, source, size, None):
                origin = self._place(source, size) if isinstance(source, Address) else self._operand(source)
                self._copy(self._place(target, size), origin)
            case Assign(target, "load", Address() as address):
                self._put("mov", self._variable(target), self._place(address, 8))
            case Assign(target, operator, left, right):
                assert right != target
                if left != target:
                    self._set(self._variable(target), left)
                if operator != "copy":
                    self._operate(_SCALAR[operator], self._variable(target), self._operand(right))
            case Loop(counter, stop, stride, body):
                self._statement(Assign(counter, "copy", 0))
                turn = (*body, Assign(counter, "add", counter, stride))
                self._branch(Branch(counter, "<", stop, turn, likelihood=1, repeats=True), hot=False)
            case Call(function, arguments):
                for register, argument in zip(ARGUMENT_REGISTERS, arguments, strict=False):
                    self._set(register, argument)
                self._put("call", Callee(function), *ARGUMENT_REGISTERS[: len(arguments)])
            case _:
                raise AssertionError(f"no instructions for {step}")

    def _branch(self, branch: Branch, hot: bool, exit_: Label | None = None) -> None:
        listing = self.listing
        top, otherwise, end = listing.label(), listing.label(), listing.label()
        compared = self._variable(branch.left), self._operand(branch.right)
        self._put("cmp", *compared)
        self._put(JUMP_UNLESS[branch.comparison], otherwise)
        runs, weight = listing.runs, self._weight
        listing.runs, self._weight = runs * branch.likelihood, weight * (_TURNS if hot else 0.5)
        if branch.repeats:
            self._line(top)
        self._block(branch.then, (exit_ or end) if branch.otherwise else None)
        if branch.repeats:
            self._put("cmp", *compared)
            self._put(JUMP_IF[branch.comparison], top)
        if branch.otherwise:
            self._put("jmp", exit_ or end)
        self._line(otherwise)
        if branch.otherwise:
            listing.runs = runs * (1 - branch.likelihood)
            self._block(branch.otherwise, exit_)
            self._line(end)
        listing.runs, self._weight = runs, weight

    def _operate(self, mnemonic: str, register: str, source: _Source) -> None:
        self._put(mnemonic, register, *[register] * (mnemonic == "imul" and isinstance(source, int)), source)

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
        self._put("mov", register, source)
        return register

    def _source(self, value: Value, immediate: bool = True) -> _Source:
        if not isinstance(value.detail, Constant):
            return self._names[value]
        number = (value.detail.words[0] + (1 << 63)) % (1 << 64) - (1 << 63)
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
        self.weights.append(self._weight)

    def _line(self, line: Line) -> None:
        self.listing.lines.append(line)
        self.weights.append(self._weight)


def _goes_straight_on(block: Block, position: int) -> bool:
    """Whether the next step to touch the flags takes this carry in."""
    for step in block[position + 1 :]:
        if not isinstance(step, Value) or step.op not in (Op.LOAD, Op.GATHER, Op.ASSUME, Op.TRUNCATE):
            return isinstance(step, Value) and step.op in _CARRYING and reads(step)[-1] is block[position]
    return False


def _addresses_taken(step: Step) -> Iterator[Address]:
    if isinstance(step, Call):
        yield from (argument for argument in step.arguments if isinstance(argument, Address))
    elif isinstance(step, Assign) and step.operator != "load" and isinstance(step.left, Address):
        yield step.left
