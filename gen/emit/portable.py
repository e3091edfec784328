"""Limb-level functions of one lane as C99. The template defines the helpers used here.

Every value is an unsigned word, which wraps as a register does, and memory is bytes. So the C means just
what the limb level does, with no signed overflow and no aliasing for a compiler to exploit. Masks pass
through `hide`, lest a compiler turn their uses into branches.
"""

from collections.abc import Iterable, Mapping

from ..backend.common.names import comment_text, data_name
from ..limb.interval import Interval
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
    Store,
    Table,
    Value,
    operands,
    walk,
)
from .narrow import NarrowWriter
from .nesting import Nesting

_SUMS = {Op.ADD: "+", Op.SUB: "-", Op.ADD_WORD: "+", Op.SUB_WORD: "-"}
_LINE_LENGTH = 160
_MASK = Interval(-1, 0)
_INFIX = {Op.AND: "&", Op.OR: "|", Op.XOR: "^"}
_HELPERS = {Op.MUL: "mul", Op.MUL_LOW: "mul_low", Op.MUL_HIGH: "mul_high", Op.SIGN: "sign"}
_HELPERS |= {op: op.name.lower() for op in (Op.ADD_HALVES, Op.SUB_HALVES, Op.BLEND_HALVES)}
_SCALAR_INFIX = {"add": "+", "sub": "-", "and": "&", "shr": ">>"}


def static_name(function: str) -> str:
    """No public name and no parameter ends like this, whatever the prefix."""
    return f"run_{function}_C"


def signature(function: Function) -> str:
    parameters = ", ".join(["stack_use *use", *map(_declaration, function.parameters)])
    return f"ROUTINE {'int' if function.result else 'void'} {static_name(function.name)}({parameters})"


def tables(functions: Iterable[Function]) -> dict[str, tuple[int, ...]]:
    used = (operand for function in functions for step in walk(function.body) for operand in operands(step))
    found = {o.base for o in used if isinstance(o, Address) and isinstance(o.base, Table)}
    return dict(sorted((data_name(table), table.words) for table in found))


def body_lines(function: Function, wiped: bool) -> list[str]:
    """If it is `wiped` afterwards, it measures the stack: last, when nothing need outlive the call."""
    steps = list(walk(function.body))
    assigned = (
        s.target if isinstance(s, Assign) else s.counter for s in steps if isinstance(s, Assign | Loop)
    )
    variables = [scalar for scalar in dict.fromkeys(assigned) if scalar not in function.parameters]
    writer = _Writer(Nesting(steps))
    writer.block(function.body, "\t")
    if wiped:
        writer.lines.append("\tif (use) use->bytes = deepest(use);")
    if function.result:
        writer.lines.append(f"\treturn (int)(get({_operand(function.result)}) & 1);")
    head = [f"\tunsigned char frame[{function.frame_bytes}];"] if function.frame_bytes else []
    head += [f"\t{_declaration(variable)} = 0;" for variable in variables if variable.pointer]
    counts = [f"{_operand(variable)} = 0" for variable in variables if not variable.pointer]
    head += [f"\tint64_t {', '.join(counts[i : i + 8])};" for i in range(0, len(counts), 8)]
    # A formula may ignore an input. What is assigned may never be read.
    read = {name for step in steps for operand in operands(step) for name in _variables(operand)}
    read |= _variables(function.result) if function.result else set()
    read -= {_operand(step.target) for step in steps if isinstance(step, Assign)}
    if wiped or any(isinstance(step, Call) for step in steps):
        read.add("use")
    names = ["use", *map(_operand, (*function.parameters, *variables))]
    names += ["frame"] if function.frame_bytes else []
    if unread := [name for name in names if name not in read]:
        head.append("\t" + " ".join(f"(void){name};" for name in unread))
    return [*head, *writer.lines]


def callees_first(functions: Mapping[str, Function]) -> list[str]:
    """In this order, no routine needs a prototype."""
    ordered: dict[str, None] = {}

    def visit(name: str) -> None:
        if name not in ordered:
            for step in walk(functions[name].body):
                if isinstance(step, Call):
                    visit(step.function)
            ordered[name] = None

    for name in functions:
        visit(name)
    return list(ordered)


def _declaration(scalar: Scalar) -> str:
    """Counts are compared as signed, so they must be wider than a 32-bit size_t."""
    return ("unsigned char *" if scalar.pointer else "int64_t ") + _operand(scalar)


def _operand(operand: Operand) -> str:
    if isinstance(operand, int):
        return str(operand)
    if isinstance(operand, Scalar):
        return f"s_{operand.name}"
    if isinstance(operand.base, Table):
        base = f"BYTES({data_name(operand.base)})"
    else:
        base = _operand(operand.base) if operand.base else "frame"
    return "+".join([base, *(_operand(part) for part in (operand.index, operand.offset) if part)])


def _variables(operand: Operand) -> set[str]:
    """Those of C that `_operand` writes for it."""
    parts = (operand.base, operand.index) if isinstance(operand, Address) else (operand,)
    in_frame = isinstance(operand, Address) and operand.base is None
    return {_operand(part) for part in parts if isinstance(part, Scalar)} | ({"frame"} if in_frame else set())


def _close(code: str) -> str:
    """Spaces would be a tenth of the file."""
    return code.replace(" ", "")


def _constant(value: Value) -> int | None:
    detail = value.source.detail
    return detail.words[0] if isinstance(detail, Constant) else None


def _copies(step: object) -> bool:
    """Whether a loop of such steps could be taken for memcpy or memset."""
    if isinstance(step, Store) and step.value.width == 64:
        return step.value.source.op is Op.LOAD or isinstance(step.value.source.detail, Constant)
    return isinstance(step, Move)


class _Writer:
    def __init__(self, nesting: Nesting) -> None:
        self.lines: list[str] = []
        self._nesting = nesting
        self._nested: dict[Value, str] = {}
        self._factors: dict[Value, list[str]] = {}
        self._numbers: dict[Value, int] = {}
        self._narrow = NarrowWriter(_operand)

    def block(self, block: Block, indent: str) -> None:
        for step in block:
            self._nested = self._nesting.take(step)
            if not isinstance(step, Value) or self._nesting.blocks(step):
                self._release(indent)
            match step:
                case Loop(counter, stop, stride, body):
                    i = _operand(counter)
                    self.lines.append(f"{indent}for ({i} = 0; {i} < {_operand(stop)}; {i} += {stride}) {{")
                    self.block(body, indent + "\t")
                    if any(map(_copies, body)):
                        self.lines.append(indent + "\tKEEP_LOOP;")
                    self.lines.append(indent + "}")
                case Branch(left, comparison, right, then, otherwise):
                    keyword = "while" if step.repeats else "if"
                    self.lines.append(
                        f"{indent}{keyword} ({_operand(left)} {comparison} {_operand(right)}) {{"
                    )
                    self.block(then, indent + "\t")
                    if otherwise:
                        self.lines.append(indent + "} else {")
                        self.block(otherwise, indent + "\t")
                    self.lines.append(indent + "}")
                case Value(width=16 | 32) | Store(value=Value(width=16 | 32)):
                    self.lines += [indent + line for line in self._narrow.lines(step)]
                case Value():
                    expression = self._expression(step)
                    if not self._nesting.hold(step, expression):
                        self._release(indent)
                        self._declare(step, expression, indent)
                case Store() | Call():
                    self.lines.append(indent + _close(self._statement(step)))
                case _:
                    self.lines.append(indent + self._statement(step))

    def _release(self, indent: str) -> None:
        for held in self._nesting.release():
            self._declare(held.value, held.text, indent)

    def _declare(self, value: Value, expression: str, indent: str) -> None:
        self._numbers[value] = len(self._numbers)
        start, declared = f"{indent}word v", f"{self._name(value)}={_close(expression)};"
        if self.lines and self.lines[-1].startswith(start) and len(self.lines[-1] + declared) < _LINE_LENGTH:
            self.lines[-1] = f"{self.lines[-1].removesuffix(';')}, {declared}"
        else:
            self.lines.append(f"{indent}word {declared}")

    def _statement(self, step: Store | Comment | Assign | Move | Call) -> str:
        match step:
            case Store(address, value, size=length, little=True):
                return f"put_bytes({_operand(address)}, {self._name(value)}, {length});"
            case Store(address, value):
                return f"put({_operand(address)}, {self._name(value)});"
            case Comment(text):
                return f"/* {comment_text(text)} */"
            case Call(function, arguments):
                return f"{static_name(function)}({', '.join(['use', *map(_operand, arguments)])});"
            case Move(target, source, size, swap):
                if size == 1:
                    byte = source if isinstance(source, int) else f"*({_operand(source)})"
                    return f"*({_operand(target)}) = {byte};"
                order = "_little" if step.little else "_big"
                get = f"get{order}" if swap == "read" else "get"
                put = f"put{order}" if swap == "write" else "put"
                word = (
                    f"{get}({_operand(source)})"
                    if isinstance(source, Address)
                    else f"(word){_operand(source)}"
                )
                return f"{put}({_operand(target)}, {word});"
            case Assign(target, "load", left):
                return f"{_operand(target)} = (int64_t)get({_operand(left)});"
            case Assign(target, "mul", left, right):
                return (
                    f"{_operand(target)} = (int64_t)mul_low((word){_operand(left)}, (word){_operand(right)});"
                )
            case Assign(target, "add" | "sub" as operator, left, right) if not target.pointer:
                total = f"(word){_operand(left)} {_SCALAR_INFIX[operator]} (word){_operand(right)}"
                return f"{_operand(target)} = (int64_t)SUM({total});"
            case Assign(target, operator, left, right):
                tail = f" {_SCALAR_INFIX[operator]} {_operand(right)}" if operator != "copy" else ""
                return f"{_operand(target)} = {_operand(left)}{tail};"

    def _expression(self, value: Value) -> str:
        if value.op is Op.LOAD:
            return f"get({_operand(value.address)})"
        names = [self._name(argument) for argument in value.args]
        constants = [_constant(argument) for argument in value.args]
        if value.op is Op.MUL:  # It reads only the low halves.
            names = [n if c is None else f"{c % 2**32:#x}u" for n, c in zip(names, constants, strict=True)]
            self._factors[value] = names
        elif names and None not in constants:  # A short literal alone would not be a word.
            names[0] = f"(word){names[0]}"
        if value.op is Op.CARRY:
            (word,) = value.args
            helper = "carry" if word.op is Op.ADD_WORD else "borrow"
            return f"{helper}({', '.join(map(self._name, (word, *word.args[:2])))})"
        if isinstance(value.detail, Part) and value.detail.fill == "little":
            return f"get_bytes({_operand(value.detail.addresses[0])}, {value.detail.size})"
        if value.op is Op.SHIFT_LEFT:
            return f"SUM({names[0]} << {value.count})"
        if value.op is Op.SHIFT_RIGHT:
            return f"{names[0]} >> {value.count}"
        if value.op is Op.SHIFT_LEFT_HALVES:
            return f"shift_halves({names[0]}, {value.count})"
        if value.op is Op.MUL_UNSIGNED:
            return f"mul_wide((uint32_t){names[0]}, (uint32_t){names[1]})"
        if value.op is Op.ADD and value.bound != _MASK and len(names) == 2:
            term = value.sources[1]
            if term.op is Op.MUL and term in self._nested:
                return f"MAC({', '.join((names[0], *self._factors[term]))})"
        if value.op in _SUMS:
            helper = "hide" if value.bound == _MASK else "SUM"
            return f"{helper}({f' {_SUMS[value.op]} '.join(names)})"
        if value.op in _HELPERS:
            return f"{_HELPERS[value.op]}({', '.join(names)})"
        return f" {_INFIX[value.op]} ".join(names)

    def _name(self, value: Value) -> str:
        source = value.source
        if (constant := _constant(source)) is not None:
            return f"{constant:#x}u"
        if source in self._nested:
            infix = source.op is Op.SHIFT_RIGHT or source.op in _INFIX
            return f"({self._nested[source]})" if infix else self._nested[source]
        return f"v{self._numbers[source]}"
