"""What NEON's instructions compute: on terms, with elements of 32 and 64 bits, and on a ring's cells.

A term for a 32-bit element means only its low half, and two of them are joined into a word. So code that
keeps four limbs in one register gives the terms that it would with a 64-bit lane for each. Every instruction
that only moves bytes is a list of *picks*. None here takes a time that depends on its data where DIT is set.
"""

from collections.abc import Callable, Sequence
from functools import partial

from ...errors import NotProved
from ...prove.instruction import Instruction, Lanes, Memory, Operand, Register, VectorRules
from ...prove.terms import Term, Terms
from . import narrow
from .syntax import Field, General, Shift, Vector

# For each byte of a result, its place among the sources' bytes. None is a zero.
Picks = Sequence[int | None]
# It takes the elements' bits, then an element of each source, and then an immediate if there is one.
_Rule = Callable[..., Term]


def _clean(t: Terms, bits: int, a: Term, is_signed: bool) -> Term:
    return a if bits == 64 else t.unary("extend" if is_signed else "mask", a, bits)


def _right(is_signed: bool, t: Terms, bits: int, a: Term, count: int) -> Term:
    if count >= bits and not is_signed:
        return t.zero
    a = _clean(t, bits, a, is_signed)
    return (
        t.unary("sign", a)
        if is_signed and count >= bits - 1
        else t.unary("sar" if is_signed else "shr", a, count)
    )


def _by_register(is_signed: bool, t: Terms, bits: int, a: Term, b: Term) -> Term:
    if (count := t.value(t.unary("extend", b, 8))) is None:
        raise NotProved("only the form with a constant is modelled")
    if count < 0:
        return _right(is_signed, t, bits, a, -count)
    return t.unary("shl", a, count) if count < bits else t.zero


def _inserting(t: Terms, _: int, old: Term, a: Term, count: int) -> Term:
    return t.binary("add", t.unary("mask", old, count), t.unary("shl", a, count)) if count else a


def _narrowing(t: Terms, _: int, a: Term, count: int) -> Term:
    if count < 32:
        t.narrowing.add(count)
    return t.unary("shr", a, count)


def _binary(operation: str) -> _Rule:
    return lambda t, _, a, b: t.binary(operation, a, b)


def _onto(operation: str, rule: _Rule) -> _Rule:
    return lambda t, bits, old, *rest: t.binary(operation, old, rule(t, bits, *rest))


def _long(is_signed: bool, operation: str) -> _Rule:
    return lambda t, _, a, b: t.binary(operation, _clean(t, 32, a, is_signed), _clean(t, 32, b, is_signed))


def _wide(is_signed: bool, operation: str) -> _Rule:
    return lambda t, _, a, b: t.binary(operation, a, _clean(t, 32, b, is_signed))


def _widening(is_signed: bool) -> _Rule:
    return lambda t, _, a, count=0: t.unary("shl", _clean(t, 32, a, is_signed), count)


def _of_sign(s: str) -> dict[str, _Rule]:
    is_signed = s == "s"
    return {
        f"{s}shr": partial(_right, is_signed),
        f"{s}sra": _onto("add", partial(_right, is_signed)),
        f"{s}shl": partial(_by_register, is_signed),
        f"{s}shll": _widening(is_signed),
        f"{s}mull": _long(is_signed, "mul"),
        f"{s}mlal": _onto("add", _long(is_signed, "mul")),
        f"{s}mlsl": _onto("sub", _long(is_signed, "mul")),
        **{f"{s}{operation}l": _long(is_signed, operation) for operation in ("add", "sub")},
        **{f"{s}{operation}w": _wide(is_signed, operation) for operation in ("add", "sub")},
    }


# By the mnemonic without the 2 that names an upper half.
ELEMENTWISE: dict[str, _Rule] = {
    **{name: _binary(name) for name in ("add", "sub", "mul")},
    "mla": _onto("add", _binary("mul")),
    "mls": _onto("sub", _binary("mul")),
    "neg": lambda t, _, a: t.binary("sub", t.zero, a),
    "shl": lambda t, _, a, count: t.unary("shl", a, count),
    "sli": _inserting,
    "cmlt": lambda t, bits, a, _: _right(True, t, bits, a, bits),
    "shrn": _narrowing,
    "umin": lambda t, bits, a, b: t.lesser(a, b, bits),
    **_of_sign("s"),
    **_of_sign("u"),
}
BITWISE: dict[str, Callable[..., Term]] = {
    "and": lambda t, a, b: t.binary("and", a, b),
    "orr": lambda t, a, b: t.binary("or", a, b),
    "eor": lambda t, a, b: t.binary("xor", a, b),
    "mvn": lambda t, a: t.binary("xor", a, t.constant(-1)),
    "bic": lambda t, a, b: t.select(b, t.zero, a),
    "bsl": lambda t, old, a, b: t.select(old, a, b),
    "bit": lambda t, old, a, b: t.select(b, a, old),
    "bif": lambda t, old, a, b: t.select(b, old, a),
}
# Element i of n in the result is this one of the two sources'.
SHUFFLES: dict[str, Callable[[int, int], int]] = {
    "uzp1": lambda i, n: 2 * i,
    "uzp2": lambda i, n: 2 * i + 1,
    "zip1": lambda i, n: i % 2 * n + i // 2,
    "zip2": lambda i, n: i % 2 * n + (n + i) // 2,
    "trn1": lambda i, n: i % 2 * n + i - i % 2,
    "trn2": lambda i, n: i % 2 * n + i - i % 2 + 1,
}
_READS_OLD = frozenset({"mla", "mls", "sli", "bsl", "bit", "bif"}).union(
    s + name for s in "su" for name in ("sra", "mlal", "mlsl")
)


def load(target: Vector, place: Memory) -> Instruction:
    """Into one element, or into every one."""
    if target.index is not None:
        raise NotProved("unknown instruction")
    return _moving(target.whole, [place], [*range(target.size)] * target.count)


def store(place: Memory, source: Vector) -> Instruction:
    return _moving(place, [source.whole], range(place.size))


def neon_step(mnemonic: str, fields: Sequence[Field]) -> Instruction:
    target, *rest = fields
    if not isinstance(target, Vector):
        raise NotProved("nothing may move from a vector to a general register")
    vectors = [field for field in rest if isinstance(field, Vector)]
    numbers = [field for field in rest if isinstance(field, int)]
    if moved := _move(mnemonic, target, rest):
        return moved
    if len(vectors) + len(numbers) < len(rest) or target.count == 1:
        raise NotProved("unknown instruction")
    name = mnemonic.removesuffix("2")
    if name in _READS_OLD:
        vectors.insert(0, target)
    sources: list[Operand] = [vector.whole for vector in vectors]
    if mnemonic in BITWISE and not numbers and target.count == 16:
        return _step(target.whole, sources, VectorRules(partial(_bitwise, BITWISE[mnemonic]), None))
    # Which element of each source goes into each of the result's.
    narrows = name == "shrn"
    count = vectors[0].count if narrows else target.count
    places = [
        [vector.count - count + i if vector.index is None else vector.index for i in range(count)]
        for vector in vectors
    ]
    words = None
    if name in ELEMENTWISE and min(vector.size for vector in (target, *vectors)) >= 4:
        if narrows and mnemonic != name:
            sources.append(target.whole)
        words = partial(_elementwise, ELEMENTWISE[name], target.size, vectors, places, numbers)
    cells = narrow.rule(name, target, vectors, places, numbers)
    if not (words or cells):
        raise NotProved("unknown instruction")
    return _step(target.whole, sources, VectorRules(words, cells))


def _move(mnemonic: str, target: Vector, rest: Sequence[Field]) -> Instruction | None:
    size, count, whole = target.size, target.count, target.whole

    def elements(
        indices: Sequence[int], sources: Sequence[Vector | General], lower: Picks = ()
    ) -> Instruction:
        picks = [*lower, *(index * size + byte for index in indices for byte in range(size))]
        return _moving(whole, [source.whole for source in sources], picks)

    # In the sources' bytes, the second starts at element `second`.
    second = 16 // size
    match mnemonic, rest:
        case "movi", [0]:
            return _moving(whole, [0], [None] * 16)
        case "movi" | "mvni", [int(number), *shift]:
            number <<= sum(each.count for each in shift if isinstance(each, Shift))
            number = (~number if mnemonic == "mvni" else number) % (1 << 8 * size)
            return _moving(whole, [number], [*range(size)] * count)
        case "mov" | "ins" | "dup", [Vector() | General() as source] if target.index is not None:
            taken = second + (source.index or 0 if isinstance(source, Vector) else 0)
            return elements([taken if i == target.index else i for i in range(second)], [target, source])
        case "mov", [Vector(index=None) as source]:
            return elements(range(count), [source])
        case "dup" | "mov", [Vector(index=int(index)) as source]:
            return elements([index] * count, [source])
        case "dup" | "fmov", [General() as source] if size >= 4 and target.index is None:
            return elements([0] * count, [source])
        case _, [Vector() as a, Vector() as b] if mnemonic in SHUFFLES:
            indices = (SHUFFLES[mnemonic](i, count) for i in range(count))
            return elements([i if i < count else i - count + second for i in indices], [a, b])
        case "ext", [Vector() as a, Vector() as b, int(start)] if count == 16:
            return elements(range(start, start + 16), [a, b])
        case "rev64" | "rev32" | "rev16", [Vector() as source]:
            return elements([i ^ int(mnemonic[3:]) // 8 // size - 1 for i in range(count)], [source])
        case "xtn" | "xtn2", [Vector() as source]:
            lower = range(16, 24) if mnemonic == "xtn2" else ()
            return elements(range(0, second, 2), [source, target][: 1 + bool(lower)], lower)
        case "tbl", [*registers] if count == 16:
            sources = [register.whole for register in registers if isinstance(register, Vector)]
            return _step(whole, sources, VectorRules(_looked_up, narrow.looked_up))
    return None


def _step(target: Register | Memory, sources: Sequence[Operand], rules: VectorRules) -> Instruction:
    """Any write to v8 to v15 ends what the caller had there."""
    clobbers = (target.name.replace("v", "d"),) if isinstance(target, Register) else ()
    return Instruction("neon", (target, *sources), 0, clobbers, vector=rules)


def _moving(target: Register | Memory, sources: Sequence[Operand], picks: Picks) -> Instruction:
    """A register's other bytes are cleared."""
    padded = (*picks, *[None] * (16 - len(picks)))
    return _step(target, sources, VectorRules(partial(_picked, padded), partial(narrow.picked, padded)))


def _picked(picks: Picks, t: Terms, _: Lanes, sources: Sequence[Lanes]) -> Lanes:
    """In the widest pieces that it can."""
    words = [word for source in sources for word in (*source, t.zero)[:2]]

    def piece(start: int, size: int) -> Term:
        first, run = picks[start], picks[start : start + size]
        if first is None and not any(pick is not None for pick in run):
            return t.zero
        if first is not None and first % size == 0 and list(run) == list(range(first, first + size)):
            return words[first // 8] if size == 8 else _half(t, words[first // 8], first // 4 % 2)
        if size == 8 and all(narrow.is_piece(run[at : at + 4]) for at in (0, 4)):
            return _joined(t, piece(start, 4), piece(start + 4, 4))
        return t.from_bytes([t.zero if pick is None else t.byte(words[pick // 8], pick % 8) for pick in run])

    return [piece(0, 8), piece(8, 8)]


def _looked_up(t: Terms, old: Lanes, sources: Sequence[Lanes]) -> Lanes:
    *table, indices = sources
    known = [value for value in map(t.value, indices) if value is not None]
    if len(known) < len(indices):
        raise NotProved("a shuffle's indices are not constant")
    picks = b"".join(value.to_bytes(8, "little", signed=True) for value in known)
    return _picked([pick if pick < 16 * len(table) else None for pick in picks], t, old, table)


def _elementwise(
    rule: _Rule,
    size: int,
    vectors: Sequence[Vector],
    places: Sequence[Sequence[int]],
    numbers: Sequence[int],
    t: Terms,
    _: Lanes,
    sources: Sequence[Lanes],
) -> Lanes:
    """A source beyond `vectors` has a lower half to keep."""
    columns = [
        [source[i] if vector.size == 8 else _half(t, source[i // 2], i % 2) for i in indices]
        for vector, indices, source in zip(vectors, places, sources, strict=False)
    ]
    results = [rule(t, 8 * size, *row, *numbers) for row in zip(*columns, strict=True)]
    if size == 4:
        results = [_joined(t, *results[i : i + 2]) for i in range(0, len(results), 2)]
    return [*(source[0] for source in sources[len(vectors) :]), *results, t.zero][:2]


def _bitwise(rule: Callable[..., Term], t: Terms, _: Lanes, sources: Sequence[Lanes]) -> Lanes:
    def word(*operands: Term) -> Term:
        if all(t.nodes[operand][0] != "join" for operand in operands):
            return rule(t, *operands)
        return _joined(t, *(rule(t, *(_half(t, operand, upper) for operand in operands)) for upper in (0, 1)))

    return [word(*operands) for operands in zip(*sources, strict=True)]


def _half(t: Terms, word: Term, upper: int) -> Term:
    operation, operands, bits = t.nodes[word]
    if operation == "sign":
        return word
    return operands[0] if (operation, bits, upper) == ("extend", 32, 0) else t.half(word, upper)


def _joined(t: Terms, low: Term, high: Term) -> Term:
    if high == t.zero:
        return t.unary("mask", low, 32)
    if t.nodes[high][0] == "sign" and t.nodes[high][1] == (extended := t.unary("extend", low, 32),):
        return extended
    return low if t.nodes[high] == ("shr", (low,), 32) else t.binary("join", low, high)
