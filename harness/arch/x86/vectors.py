"""What each vector instruction computes, from its sources' lanes and its immediate byte."""

from collections.abc import Callable, Sequence

from ...errors import NotProved
from ...prove.instruction import Lanes
from ...prove.terms import Term, Terms

# It takes the destination's old lanes, then the sources, then the immediate if there is one.
Rule = Callable[[Terms, Lanes, Sequence[Lanes], int | None], Lanes]
# A shuffle takes the destination's old lanes as well, which gives its width.
_Shuffle = Callable[[Lanes, Sequence[Lanes], int], Lanes]


def _lanewise(operation: Callable[[Terms, Term, Term], Term]) -> Rule:
    return lambda t, _, sources, __: [operation(t, a, b) for a, b in zip(*sources, strict=True)]


def _binary(operation: str) -> Rule:
    return _lanewise(lambda t, a, b: t.binary(operation, a, b))


def _known(t: Terms, term: Term) -> int:
    if (value := t.value(term)) is None:
        raise NotProved("only the form with a constant is modelled")
    return value


def _signed_like(t: Terms, a: Term, b: Term) -> Term:
    halves = (_known(t, t.half(b, upper)) for upper in (0, 1))
    low, high = ((half > 0) - (half < 0) for half in halves)
    return t.by_halves("mul", a, t.constant(low % (1 << 32) + (high << 32)))


def _shifting_each(operation: str) -> Rule:
    return _lanewise(
        lambda t, a, b: t.unary(operation, a, count) if 0 <= (count := _known(t, b)) < 64 else t.zero
    )


def _ternary(t: Terms, old: Lanes, sources: Sequence[Lanes], byte: int | None) -> Lanes:
    if byte == 0xB8:
        return [t.select(*lanes) for lanes in zip(*sources, old, strict=True)]
    if byte in (0xAC, 0xCA):
        return [
            t.select(*lanes) for lanes in zip(old, *(sources if byte == 0xCA else sources[::-1]), strict=True)
        ]
    # Any other is the second operand's choice between two functions of the first and the third.
    tables = _immediate(byte) >> 2, _immediate(byte)
    return [
        t.select(b, *(_of_two(t, table, a, c) for table in tables))
        for a, b, c in zip(old, *sources, strict=True)
    ]


def _of_two(t: Terms, table: int, a: Term, c: Term) -> Term:
    """The function whose values are bits 0, 1, 4 and 5 of the table, as a sum of products modulo 2."""
    neither, only_c, only_a, both = (table >> bit & 1 for bit in (0, 1, 4, 5))
    result = t.binary("and", a, c) if neither ^ only_c ^ only_a ^ both else t.zero
    for present, part in ((neither ^ only_a, a), (neither ^ only_c, c), (neither, t.constant(-1))):
        result = t.binary("xor", result, part) if present else result
    return result


def _rotate(t: Terms, a: Term, count: int) -> Term:
    count %= 64
    return t.funnel(a, a, count) if count else a


def _blend_by_sign(t: Terms, _: Lanes, sources: Sequence[Lanes], __: int | None) -> Lanes:
    return [t.select(t.unary("sign", flag), one, zero) for zero, one, flag in zip(*sources, strict=True)]


def _shuffle_bytes(t: Terms, old: Lanes, sources: Sequence[Lanes], _: int | None) -> Lanes:
    lanes = []
    for i, control in enumerate(sources[1]):
        picks = (_known(t, control) % (1 << 64)).to_bytes(8, "little")
        pair = _pair(sources[0], i // 2)
        lanes.append(t.from_bytes([t.zero if k & 0x80 else t.byte(pair[k >> 3 & 1], k & 7) for k in picks]))
    return lanes


def _greater(t: Terms, a: Term, b: Term) -> Term:
    if a != t.zero:
        raise NotProved("only a comparison with zero is modelled")
    return t.unary("sign", b)


def _accumulating(operation: str) -> Rule:
    return lambda t, old, sources, _: [
        t.binary("add", total, t.binary(operation, a, b)) for total, a, b in zip(old, *sources, strict=True)
    ]


def _immediate(byte: int | None) -> int:
    if byte is None:
        raise NotProved("only the form with an immediate is modelled")
    return byte


def _shifting(shift: Callable[[Terms, Term, int], Term]) -> Rule:
    return lambda t, _, sources, count: [shift(t, lane, _immediate(count)) for lane in sources[0]]


def _shift_halves(t: Terms, a: Term, count: int) -> Term:
    return t.binary("join", *(t.unary("shl", t.half(a, upper), count) for upper in (0, 1)))


def _lesser_halves(t: Terms, a: Term, b: Term) -> Term:
    return t.binary("join", *(t.lesser(t.half(a, upper), t.half(b, upper), 32) for upper in (0, 1)))


def _from_halves(t: Terms, low: tuple[Term, int], high: tuple[Term, int]) -> Term:
    if (low[1], high) == (0, (low[0], 1)):
        return low[0]
    return t.binary("join", t.half(*low), t.half(*high))


def _blend(t: Terms, old: Lanes, sources: Sequence[Lanes], byte: int | None) -> Lanes:
    picks = _immediate(byte)
    return [
        _from_halves(t, (sources[picks >> 2 * i & 1][i], 0), (sources[picks >> 2 * i + 1 & 1][i], 1))
        for i in range(len(old))
    ]


def _shuffle_halves(t: Terms, old: Lanes, sources: Sequence[Lanes], byte: int | None) -> Lanes:
    picks = [_immediate(byte) >> 2 * i & 3 for i in range(4)]
    halves = [(sources[0][pair + pick // 2], pick % 2) for pair in range(0, len(old), 2) for pick in picks]
    return [_from_halves(t, *halves[2 * i : 2 * i + 2]) for i in range(len(old))]


def _picked(t: Terms, indices: Lanes, table: Lanes) -> Lanes:
    picks = [pick for pick in map(t.value, indices) if pick is not None]
    if len(picks) < len(indices):
        raise NotProved("a shuffle's indices are not constant")
    return [table[pick % len(table)] for pick in picks]


def _permute(t: Terms, _: Lanes, sources: Sequence[Lanes], byte: int | None) -> Lanes:
    if byte is None:
        return _picked(t, *sources)
    return [sources[0][i // 4 * 4 + (byte >> i % 4 * 2 & 3)] for i in range(len(sources[0]))]


def _pair(lanes: Lanes, number: int) -> Lanes:
    start = 2 * number % len(lanes)
    return lanes[start : start + 2]


def _permute_pairs(t: Terms, _: Lanes, sources: Sequence[Lanes], byte: int | None) -> Lanes:
    table, picks = [*sources[0], *sources[1]], divmod(_immediate(byte), 16)[::-1]
    return [lane for pick in picks for lane in ([t.zero] * 2 if pick & 8 else _pair(table, pick))]


def _shuffle_pairs(old: Lanes, sources: Sequence[Lanes], byte: int) -> Lanes:
    pairs = len(old) // 2
    bits = pairs // 2
    return [lane for i in range(pairs) for lane in _pair(sources[2 * i // pairs], byte >> bits * i)]


def _insert(old: Lanes, sources: Sequence[Lanes], byte: int) -> Lanes:
    start = 2 * byte % len(old)
    return [*sources[0][:start], *sources[1], *sources[0][start + 2 :]]


def _by_immediate(shuffle: _Shuffle) -> Rule:
    return lambda _, old, sources, byte: shuffle(old, sources, _immediate(byte))


def _interleaving(odd: int) -> Rule:
    return lambda _, old, sources, __: [sources[i % 2][i - i % 2 + odd] for i in range(len(old))]


def _repeating(count: int) -> Rule:
    return lambda _, old, sources, __: [*sources[0][:count]] * (len(old) // count)


_GROUPS: dict[str, Rule] = {
    "vmovdqu vmovdqu64": lambda _, __, sources, ___: sources[0],
    "vmovq": lambda t, old, sources, _: [sources[0][0], t.zero][: len(old) or 1],
    "vpaddq": _binary("add"),
    "vpsubq": _binary("sub"),
    "vpand vpandq": _binary("and"),
    "vpor vporq": _binary("or"),
    "vpxor vpxorq": _binary("xor"),
    "vpaddd": _lanewise(lambda t, a, b: t.by_halves("add", a, b)),
    "vpsubd": _lanewise(lambda t, a, b: t.by_halves("sub", a, b)),
    "vpminud": _lanewise(_lesser_halves),
    "vpmuldq": _lanewise(lambda t, a, b: t.multiply_halves(a, b, True)),
    "vpmuludq": _lanewise(lambda t, a, b: t.multiply_halves(a, b, False)),
    "vpmulld": _lanewise(lambda t, a, b: t.by_halves("mul", a, b)),
    "vpsignd": _lanewise(_signed_like),
    "vpandn vpandnq": _lanewise(lambda t, a, b: t.select(a, t.zero, b)),
    "vpternlogq": _ternary,
    "vpsllvq": _shifting_each("shl"),
    "vpsrlvq": _shifting_each("shr"),
    "vpshufb": _shuffle_bytes,
    "vpermilpd": _by_immediate(
        lambda old, sources, byte: [sources[0][i - i % 2 + (byte >> i & 1)] for i in range(len(old))]
    ),
    "vpcmpgtq": _lanewise(_greater),
    "vpmadd52luq": _accumulating("low52"),
    "vpmadd52huq": _accumulating("high52"),
    "vpsllq": _shifting(lambda t, a, count: t.unary("shl", a, count)),
    "vpsrlq": _shifting(lambda t, a, count: t.unary("shr", a, count)),
    "vpsraq": _shifting(lambda t, a, count: t.unary("sar", a, count)),
    "vpslld": _shifting(_shift_halves),
    "vprorq": _shifting(_rotate),
    "vpblendd": _blend,
    "vblendvpd": _blend_by_sign,
    "vpshufd": _shuffle_halves,
    "vpermq": _permute,
    "vpermi2q": lambda t, old, sources, _: _picked(t, old, [*sources[0], *sources[1]]),
    "vperm2i128": _permute_pairs,
    "vshufi64x2": _by_immediate(_shuffle_pairs),
    "vinserti128 vinserti32x4": _by_immediate(_insert),
    "vextracti128 vextracti32x4": _by_immediate(lambda _, sources, byte: _pair(sources[0], byte)),
    "vpunpcklqdq": _interleaving(0),
    "vpunpckhqdq": _interleaving(1),
    "vpbroadcastq": _repeating(1),
    "vbroadcasti128 vbroadcasti32x4": _repeating(2),
}
# None of these takes a time that depends on its data, which `secrecy` relies on.
RULES = {mnemonic: rule for group, rule in _GROUPS.items() for mnemonic in group.split()}
