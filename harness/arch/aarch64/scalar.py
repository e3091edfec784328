"""AArch64's instructions on general registers, as steps in the prover's vocabulary.

Each has a time that does not depend on its data where DIT is set, so there is no division here. The carry
flag is ARM's own: after a subtraction it is 1 less the borrow. The rules undo that again, so that a chain of
`sbcs` gives the same terms as a chain of x86's `sbb`.
"""

from collections.abc import Callable, Sequence
from functools import partial

from ...errors import NotProved
from ...prove.instruction import (
    CARRY,
    COMPARISON,
    Computation,
    Instruction,
    Memory,
    Operand,
    Register,
    word_rule,
)
from ...prove.terms import Term, Terms, signed
from .syntax import Field, General, Shift

# It holds what one step hands to the next, and takes what is written to the zero register.
BETWEEN = Register("between steps", 8)
ARITHMETIC = {
    **{name: name for name in ("add", "sub", "and")},
    **{"orr": "or", "eor": "xor", "mul": "imul", "lsl": "shl", "lsr": "shr", "asr": "sar"},
}
BRANCHES = {
    "b.eq": "je",
    "b.ne": "jne",
    "b.lt": "jl",
    "b.ge": "jge",
    "b.hi": "ja",
    "b.lo": "jb",
    "b.hs": "jae",
}
# Whether the factors are signed, and what is done with the product.
PRODUCTS = {
    f"{sign}{name}": (sign == "s", operation)
    for sign in "su"
    for name, operation in (("mull", "add"), ("maddl", "add"), ("msubl", "sub"))
}
_C, _FLAGS, _ZERO = Register(CARRY, 8), (CARRY, COMPARISON), General(0, 8)
# Capstone prints these short forms, which leave out the zero register at this place.
_ALIASES = {
    "cmp": ("subs", 0),
    "cmn": ("adds", 0),
    "neg": ("sub", 1),
    "negs": ("subs", 1),
    "ngc": ("sbc", 1),
    "ngcs": ("sbcs", 1),
    "mneg": ("msub", 3),
    "smnegl": ("smsubl", 3),
    "umnegl": ("umsubl", 3),
}
# In a large program the linker may send a call through a veneer, which changes these.
_VENEER = "x16", "x17"
_EXTENSIONS = {"sxtb": 8, "sxth": 16, "sxtw": 32}


def step(mnemonic: str, *operands: Operand) -> Instruction:
    return Instruction(mnemonic, operands, 0)


def computed(mnemonic: str, rule: Callable[..., Term], *operands: Operand) -> Instruction:
    return Instruction(mnemonic, operands, 0, computation=word_rule(rule))


def written(register: General) -> Register:
    return register.whole if isinstance(register.whole, Register) else BETWEEN


def signed_field(target: Register, source: Operand, start: int, width: int) -> Instruction:
    def rule(t: Terms, a: Term, *_: Term) -> Term:
        return t.unary("extend", t.unary("shr", a, start), width)

    return computed("sbfx", rule, target, source, start, width)


def control_steps(mnemonic: str, fields: Sequence[Field]) -> list[Instruction] | None:
    match mnemonic, fields:
        case "ret", []:
            return [step("ret")]
        case "b", [int(target)]:
            return [step("jmp", target)]
        case "bl", [int(target)]:
            return [Instruction("call", (target,), 0, _VENEER)]
        case _, [int(target)] if mnemonic in BRANCHES:
            return [step(BRANCHES[mnemonic], target)]
        case "cbz" | "cbnz", [General(tested, 8), int(target)]:
            return [step("je" if mnemonic == "cbz" else "jne", tested, 0, target)]
    return None


def scalar_steps(mnemonic: str, fields: Sequence[Field]) -> list[Instruction]:
    if mnemonic in _ALIASES:
        mnemonic, place = _ALIASES[mnemonic]
        fields = [*fields[:place], _ZERO, *fields[place:]]
    match mnemonic, fields:
        case "mov", [General(size=4) as target, int(number)]:
            return [step("mov", written(target), number % (1 << 32))]
        case "mov", [General(size=4) as target, General(Register(name))]:
            return [step("movzx", written(target), Register(name, 4))]
        case "mov", [General(size=4) as target, General()]:
            return [step("mov", written(target), 0)]
        case _, [General(size=8) as target, General(source, 4)] if mnemonic in _EXTENSIONS:
            return [signed_field(written(target), source, 0, _EXTENSIONS[mnemonic])]
        case _, [General(size=8) as target, General(a, 4), General(b, 4), *rest] if mnemonic in PRODUCTS:
            addend = [field.whole for field in rest if isinstance(field, General)] or [0]
            return [
                computed(mnemonic, partial(_product, *PRODUCTS[mnemonic]), written(target), a, b, *addend)
            ]
        case _, [General() as target, *rest] if all(f.size == 8 for f in fields if isinstance(f, General)):
            sources = [field.whole if isinstance(field, General) else field for field in rest]
            return _on_words(mnemonic, written(target), sources)
    raise NotProved("unknown instruction")


def _on_words(mnemonic: str, target: Register, sources: Sequence[Field | Operand]) -> list[Instruction]:
    match mnemonic, sources:
        case "movk", [int(number), *shift]:
            at = sum(each.count for each in shift if isinstance(each, Shift))
            return [
                step("and", target, target, signed(~(0xFFFF << at))),
                step("or", target, target, signed(number << at)),
            ]
        case _, [*others, int(number), Shift("shl", count)]:
            return _on_words(mnemonic, target, [*others, number << count])
        case _, [*others, Register() as shifted, Shift(how, count)]:
            return [step(how, BETWEEN, shifted, count), *_on_words(mnemonic, target, [*others, BETWEEN])]
        case _, [*others, str(condition)] if mnemonic in _ON_CARRY:
            rule = partial(_on_carry, _ON_CARRY[mnemonic], condition == "hs")
            return [computed(mnemonic, rule, target, _C, *_operands(others))]
    match mnemonic, _operands(sources):
        case "mov", [source]:
            return [step("mov", target, source)]
        case "adrp" | "adr", [int(address)]:
            return [step("lea", target, Memory("rip", None, 1, address, 0, False))]
        case "add", [source, 0]:
            return [step("mov", target, source)]
        case _, [a, b] if mnemonic in ARITHMETIC:
            return [step(ARITHMETIC[mnemonic], target, a, b)]
        case "mvn", [a]:
            return [step("xor", target, a, -1)]
        case "bic", [a, b]:
            return [computed(mnemonic, lambda t, a, b: t.select(b, t.zero, a), target, a, b)]
        case "adds", [a, b]:
            return [
                Instruction("add", (target, a, b), 0, _FLAGS, carry=lambda t, a, b: _add(t, a, b, t.zero)[1])
            ]
        case "subs", [a, b]:
            compare = Instruction("cmp", (a, b), 0, _FLAGS, carry=_no_borrow)
            return [compare] if target == BETWEEN else [compare, step("sub", target, a, b)]
        case "adc" | "sbc" | "adcs" | "sbcs", [a, b]:
            chained = _add if mnemonic[0] == "a" else _subtract
            if mnemonic[-1] == "s":
                return [Instruction(mnemonic, (target, _C, a, b, _C), 0, _FLAGS, Computation(2, chained))]
            return [computed(mnemonic, lambda *given: chained(*given)[0], target, a, b, _C)]
        case "umulh", [a, b]:
            return [computed(mnemonic, lambda t, a, b: t.multiply_words(a, b)[1], target, a, b)]
        case "madd" | "msub", [a, b, c]:
            return [step("imul", BETWEEN, a, b), step(mnemonic[1:], target, c, BETWEEN)]
        case "ubfx", [a, int(start), int(width)]:
            return [step("shr", BETWEEN, a, start), step("and", target, BETWEEN, signed((1 << width) - 1))]
        case "sbfx", [a, int(start), int(width)]:
            return [signed_field(target, a, start, width)]
        case "extr", [high, low, int(count)] if count:
            return [computed(mnemonic, lambda t, low, high: t.funnel(low, high, count), target, low, high)]
        case "ror", [a, int(count)] if count:
            return [computed(mnemonic, lambda t, a: t.funnel(a, a, count), target, a)]
        case "rev", [a]:
            return [step("mov", target, a), step("bswap", target)]
    raise NotProved("unknown instruction")


def _operands(sources: Sequence[Field | Operand]) -> list[Operand]:
    operands: list[Operand] = [source for source in sources if isinstance(source, Register | int)]
    if len(operands) < len(sources):
        raise NotProved("unknown instruction")
    return operands


def _product(is_signed: bool, operation: str, t: Terms, a: Term, b: Term, addend: Term) -> Term:
    return t.binary(operation, addend, t.multiply_halves(a, b, is_signed))


def _negated(t: Terms, bit: Term) -> Term | None:
    """The bit that this one is 1 less, if it was made so."""
    operation, operands, _ = t.nodes[bit]
    return operands[1] if operation == "sub" and t.value(operands[0]) == 1 else None


def _flipped(t: Terms, bit: Term) -> Term:
    flipped = t.binary("sub", t.constant(1), bit) if (inner := _negated(t, bit)) is None else inner
    t.bits.update((bit, flipped))
    return flipped


def _add(t: Terms, a: Term, b: Term, carry: Term) -> tuple[Term, Term]:
    total, carry = t.add_words(a, b, carry)
    t.bits.add(carry)
    return total, carry


def _subtract(t: Terms, a: Term, b: Term, carry: Term) -> tuple[Term, Term]:
    difference, borrow = t.subtract_words(a, b, _flipped(t, carry))
    return difference, _flipped(t, borrow)


def _no_borrow(t: Terms, a: Term, b: Term) -> Term:
    """Comparing a saved carry with 1, or 0 with a saved borrow, puts it back in the flag."""
    if a in t.bits and t.value(b) == 1:
        return a
    if a in t.masks and t.value(b) == 1:
        return t.binary("sub", t.zero, a)
    return _flipped(t, b if a == t.zero and b in t.bits else t.subtract_words(a, b, t.zero)[1])


def _on_carry(rule: Callable[..., Term], if_set: bool, t: Terms, carry: Term, *sources: Term) -> Term:
    return rule(t, carry if if_set else _flipped(t, carry), *sources)


def _choose(t: Terms, bit: Term, one: Term, zero: Term) -> Term:
    inner = _negated(t, bit)
    return t.choose(bit, one, zero) if inner is None else t.choose(inner, zero, one)


# Each takes the bit that is 1 where its condition holds.
_ON_CARRY: dict[str, Callable[..., Term]] = {
    "cset": lambda t, bit: bit,
    "csetm": lambda t, bit: t.binary("sub", t.zero, bit),
    "cinc": lambda t, bit, a: t.binary("add", a, bit),
    "csinc": lambda t, bit, a, b: (
        t.binary("add", a, _flipped(t, bit))
        if a == b
        else _choose(t, bit, a, t.binary("add", b, t.constant(1)))
    ),
    "csel": _choose,
}
