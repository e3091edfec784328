"""The C that gives a spec's custom RV64 instructions their declared meanings, for traps.c."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....gen.errors import UserError
from ....gen.spec.instruction import CustomInstruction, Meaning

_BITS = 128
_WORD = (1 << 64) - 1
_HEAD = """\
#include <stdint.h>
typedef unsigned __int128 wide;
static inline wide left(wide x, unsigned n) { return n < 128 ? x << n : 0; }
static inline wide right(wide x, unsigned n) { return n < 128 ? x >> n : 0; }
static inline wide signed_right(wide x, unsigned n) { return (wide)((__int128)x >> (n < 128 ? n : 127)); }
static inline wide low(wide x, unsigned n) { return x & (left(1, n) - 1); }

int lanegen_execute(uint32_t word, uint64_t a, uint64_t b, uint64_t c, uint64_t *result) {
"""


@dataclass(frozen=True)
class _Expression:
    """`text` gives the value modulo 2^128, and the value lies from `least` to `most`."""

    text: str
    least: int
    most: int


def execute_source(instructions: Sequence[CustomInstruction]) -> str:
    branches = (
        f"    if ((word & {each.mask:#x}u) == {each.match:#x}u)\n"
        f"        return *result = (uint64_t){_expression(each.meaning, each).text}, 1;\n"
        for each in instructions
    )
    return "".join([_HEAD, *branches, "    return 0;\n}\n"])


def _expression(meaning: Meaning, instruction: CustomInstruction) -> _Expression:
    if isinstance(meaning, int):
        return _Expression(f"((wide){meaning >> 64}u << 64 | {meaning & _WORD}u)", meaning, meaning)
    if meaning == "imm":
        most = (1 << instruction.immediate_bits) - 1
        return _Expression(f"(wide)(word >> 25 & {most})", 0, most)
    if isinstance(meaning, str):
        return _Expression(f"(wide){meaning}", 0, _WORD)
    x, *others = (_expression(operand, instruction) for operand in meaning.operands)
    if meaning.operator == "signed":
        return _Expression(f"(wide)(int64_t){x.text}", -1 << 63, (1 << 63) - 1)
    y = others[0]
    corners = [(first, second) for first in (x.least, x.most) for second in (y.least, y.most)]
    match meaning.operator:
        case "low":
            text, values = f"low({x.text}, {y.text})", [0, (1 << y.most) - 1]
        case "<<":
            text, values = f"left({x.text}, {y.text})", [a << b for a, b in corners]
        case ">>":
            text, values = f"{_shift(x, instruction)}({x.text}, {y.text})", [a >> b for a, b in corners]
        case symbol:
            text = f"({x.text} {symbol} {y.text})"
            values = [{"+": a + b, "-": a - b, "*": a * b}[symbol] for a, b in corners]
    return _Expression(text, min(values), max(values))


def _shift(x: _Expression, instruction: CustomInstruction) -> str:
    if x.least >= 0 and x.most < 1 << _BITS:
        return "right"
    if x.least >= -1 << _BITS - 1 and x.most < 1 << _BITS - 1:
        return "signed_right"
    raise UserError("", instruction.name, f"cannot be emulated: it shifts a value of more than {_BITS} bits")
