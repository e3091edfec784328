"""The limb level as text."""

from collections.abc import Iterator

from .ir import (
    Address,
    Block,
    Branch,
    Call,
    Comment,
    Constant,
    Function,
    Loop,
    Narrow,
    Pairs,
    Part,
    Scalar,
    Store,
    Table,
    Value,
)


def describe(function: Function) -> str:
    head = f"{function.name}({', '.join(map(_text, function.parameters))}):"
    return "\n".join([head, *_lines(function.body, {}, "  ")])


def _lines(block: Block, numbers: dict[Value, int], indent: str) -> Iterator[str]:
    def name(value: Value) -> str:
        source = value.source
        return source.detail.name if isinstance(source.detail, Constant) else f"v{numbers[source]}"

    for step in block:
        match step:
            case Value(op, args, bound, detail):
                numbers[step] = len(numbers)
                operands = ", ".join([*map(name, args), *([] if detail is None else [_text(detail)])])
                within = f"[{bound.low:#x}, {bound.high:#x}]"
                yield f"{indent}{name(step)} = {op.name.lower()} {operands}  in {within}"
            case Store(address, value, pair):
                yield f"{indent}{_text(address)} = {name(value)}" + ("" if pair is None else f" pair {pair}")
            case Comment(text):
                yield f"{indent}# {text}"
            case Call(function, arguments):
                yield f"{indent}{function}({', '.join(map(_text, arguments))})"
            case Loop(counter, stop, stride, body):
                yield f"{indent}for {counter.name} in range(0, {_text(stop)}, {stride}):"
                yield from _lines(body, numbers, indent + "  ")
            case Branch(left, comparison, right, then, otherwise):
                yield f"{indent}{'while' if step.repeats else 'if'} {left.name} {comparison} {_text(right)}:"
                yield from _lines(then, numbers, indent + "  ")
                if otherwise:
                    yield f"{indent}else:"
                    yield from _lines(otherwise, numbers, indent + "  ")
            case _:
                fields = (_text(field) for field in vars(step).values() if field is not None)
                yield f"{indent}{type(step).__name__.lower()} {', '.join(fields)}"


def _text(item: object) -> str:
    match item:
        case Scalar() | Table():
            return item.name
        case Address(base, offset, index):
            return f"[{' + '.join(_text(part) for part in (base or 'frame', index, offset) if part)}]"
        case Narrow(name, picks):
            return " ".join([name, *map(str, picks)])
        case Part((address,), size, fill):
            return f"{_text(address)} {size} bytes, {fill}"
        case Pairs(addresses):
            return " ".join(map(_text, addresses))
    return str(item)
