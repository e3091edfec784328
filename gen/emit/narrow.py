"""Narrow lanes as C: a word holds four of 16 bits, or two of 32. narrow.c.j2 defines the helpers."""

from collections.abc import Sequence

from ..limb.ir import Narrow, Part


def fetch(part: Part, address: str) -> str:
    if part.fill == "widen":
        return f"get_chars({address})"
    if part.fill == "repeat":
        return f"get_pair({address})"
    return f"get_shorts({address}, {part.size // 2})"


def expression(operation: Narrow, operands: Sequence[str]) -> str:
    if operation.name == "shuffle":
        lanes = (f"short_at({operands[pick // 4]}, {pick % 4})" for pick in operation.picks)
        return f"shorts({', '.join(lanes)})"
    return f"lanes_{operation.name}({', '.join(operands)})"
