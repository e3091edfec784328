"""Horner's rule, decimated: each of L lanes takes every L-th block, and evaluates at R = r^L.

A *group* is a block for each lane. At depth d, a turn takes d groups and carries once:
A = A R^d + M_1 R^(d-1) + ... + M_d. In the end the lanes are multiplied by r^L down to r, and summed.

*Balancing* (Bhattacharyya and Sarkar) puts zero blocks before the message, so that its blocks fill whole
groups and none is left for the scalar loop. The zeros are never stored: the first group's lanes move up.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ...limb.builder import WORD, BoundsError, Builder
from ...limb.interval import Interval, hull, unsigned
from ...limb.ir import Address, Function, Move, Op, Scalar, Value
from ...limb.modular.words import interleave
from .choices import Choices
from .limbs import Field, Multiples, ProductSum, cut, halves_of, multiples, word_fields
from .octets import Cursor, fetch, switch, when

# A block that is only added goes into the columns in pieces of up to this many bits.
_WIDEST_ADDEND = 56
# Where each word of a power lies, and the bounds of the one or two multiples that it holds, by their keys.
_Places = dict[Address, dict[tuple[int, int], Interval]]


@dataclass(frozen=True)
class Inputs:
    """The bounds of what the caller leaves in the work area: the accumulator's limbs, then the words of
    each of r, r^2 and so on."""

    total: tuple[Interval, ...]
    powers: tuple[tuple[Interval, ...], ...]


@dataclass(frozen=True)
class Decimated:
    """The function takes the work area, the message, its length, and the blocks in the first group less 1.

    It leaves the cursor in the work area's first two words, and the accumulator's columns at `columns`.
    """

    function: Function
    work_bytes: int
    columns: tuple[tuple[int, Interval], ...]
    bounds: tuple[Interval, ...]


def block_order(lanes: int) -> list[int]:
    """Each lane's block in a group, as it falls out of interleaving two whole vectors."""
    return [lane // 2 + lane % 2 * (lanes // 2) for lane in range(lanes)]


def decimated(name: str, choices: Choices, inputs: Inputs) -> Decimated:
    return _Lowering(choices).function(name, inputs)


class _Lowering:
    def __init__(self, choices: Choices) -> None:
        self._choices, self._rep = choices, choices.rep
        self._b = Builder(choices.rep.target)
        self._lanes = choices.rep.target.lanes
        self._order = block_order(self._lanes)
        self._work = Address(Scalar("work", pointer=True, exclusive=True))
        self._cursor = Cursor(Scalar("at", pointer=True), Scalar("rest"))
        self._total = self._b.buffer(self._rep.limbs * self._b.vector_bytes)
        self._bounds: Sequence[Interval] = ()
        # By the exponent of R; 0 holds each lane's last factor.
        self._tables: dict[int, _Places] = {}
        # NEON multiplies by one lane of a register, so there a power of R is kept once, not in every lane.
        self._by_element = choices.rep.target.accumulates

    def function(self, name: str, inputs: Inputs) -> Decimated:
        b, cursor, last = self._b, self._cursor, Scalar("last")
        self._first_group(inputs.total)
        self._lane_powers(inputs)
        if self._choices.balanced:
            switch(b, last, range(self._choices.short_first, self._lanes), self._balance)
        else:
            self._balance(self._lanes - 1)
        self._loops(1)
        b.comment("Each lane times its power of r, and the sum of the lanes")
        columns = ProductSum(b, self._rep).add(self._load_total(), self._table(0)).columns()
        places, size = self._sum_lanes(columns)
        b.emit(Move(self._work, cursor.at))
        b.emit(Move(self._work.plus(8), cursor.rest))
        assert isinstance(self._work.base, Scalar)
        function = b.finish(name, [self._work.base, cursor.at, cursor.rest, last])
        size = max(size, 8 * (len(inputs.total) + sum(map(len, inputs.powers))))
        return Decimated(function, size, places, tuple(self._bounds))

    def _first_group(self, total: Sequence[Interval]) -> None:
        b = self._b
        b.comment("The first group, with the accumulator in its first block")
        carried = (fetch(b, self._work.plus(8 * i), 8, "zeros", bound) for i, bound in enumerate(total))
        limbs = list(map(b.add, self._group(0, self._rep.positions), carried))
        self._bounds = [hull((v.bound, w)) for v, w in zip(limbs, self._rep.register_bounds, strict=True)]
        b.store_vectors(self._total, limbs)

    def _balance(self, last: int) -> None:
        b, zeros = self._b, self._lanes - 1 - last
        if zeros:
            b.comment(f"Zero blocks before the message: {zeros}")
            pattern = tuple(None if n < zeros else self._order.index(n - zeros) for n in self._order)
            b.store_vectors(self._total, [b.shuffle(pattern, limb) for limb in self._load_total()])
        self._cursor.advance(b, (last + 1) * self._choices.block_bytes)

    def _lane_powers(self, inputs: Inputs) -> None:
        b, rep, known = self._b, self._rep, len(inputs.powers)
        exponents = [self._lanes - block for block in self._order]
        b.comment(f"Powers of r by lane: {', '.join(map(str, exponents))}")
        at, powers = 8 * len(inputs.total), []
        for bounds in inputs.powers:
            words = [fetch(b, self._work.plus(at + 8 * i), 8, "repeat", v) for i, v in enumerate(bounds)]
            powers.append(words + [b.zero] * (max(map(len, inputs.powers)) - len(words)))
            at += 8 * len(bounds)
        words = [
            self._merged([word[(e - 1) % known] for e in exponents]) for word in zip(*powers, strict=True)
        ]
        limbs = cut(b, word_fields(words), rep.positions)
        while known < self._lanes:
            factor = self._spread(multiples(b, rep, limbs), exponents.index(known))
            raised = ProductSum(b, rep).add(limbs, factor).carried(self._choices.chains)
            pairs = zip(limbs, raised, strict=True)
            limbs = [self._merged([pair[1 if e - 1 & known else 0] for e in exponents]) for pair in pairs]
            known *= 2
        factors = multiples(b, rep, limbs)
        if not self._by_element:
            self._keep(1, self._spread(factors, exponents.index(self._lanes)))
        self._keep(0, factors)
        if self._by_element:
            self._tables[1] = self._beside(0, exponents.index(self._lanes))

    def _loops(self, depth: int) -> None:
        """The deepest loop whose powers the length pays for, then each shallower one for what is left."""
        b, choices, cursor = self._b, self._choices, self._cursor
        if 2 * depth in choices.depths:
            with when(b, cursor.rest, ">=", choices.depths[2 * depth] * choices.group_bytes):
                self._double_powers(depth)
                self._loops(2 * depth)
        with when(b, cursor.rest, ">=", depth * choices.group_bytes + choices.slack, repeats=True):
            self._turn(depth)
            cursor.advance(b, depth * choices.group_bytes)

    def _double_powers(self, known: int) -> None:
        """One product gives them all, side by side."""
        b, rep = self._b, self._rep
        b.comment(f"Powers of R up to R^{2 * known}")
        tables = [self._table(exponent) for exponent in range(1, known + 1)]
        limbs = [
            self._merged([tables[lane % known][j, 1] for lane in range(self._lanes)])
            for j in range(rep.limbs)
        ]
        raised = ProductSum(b, rep).add(limbs, tables[-1]).carried(self._choices.chains)
        factors = multiples(b, rep, raised)
        if self._by_element:
            self._keep_elements(known, factors)
        else:
            for lane in range(known):
                self._keep(known + 1 + lane, self._spread(factors, lane) if known > 1 else factors)

    def _keep_elements(self, known: int, factors: Multiples) -> None:
        """R^2 takes the lower half of a table, and the next two powers take its upper half."""
        first = known + 1
        if known > 2:
            self._keep(first, factors)
        else:
            self._keep(first, factors, list(self._beside(2, 2)) if known == 2 else (), pair=0)
        self._tables |= {first + lane: self._beside(first, lane) for lane in range(known)}

    def _beside(self, exponent: int, lanes: int) -> _Places:
        return {at.plus(8 * lanes): held for at, held in self._tables[exponent].items()}

    def _turn(self, depth: int) -> None:
        b, rep = self._b, self._rep
        b.comment(f"Depth {depth}")
        pairs = rep.positions[::2] if 2 * rep.radix <= _WIDEST_ADDEND else rep.positions
        pieces = dict(zip(pairs, self._group(depth - 1, pairs), strict=True))
        total = ProductSum(b, rep, [pieces.get(bit, b.zero) for bit in rep.positions])
        # The accumulator comes last, so that the last turn's carries hide behind the other products.
        for group in range(depth - 1):
            total.add(self._group(group, rep.positions), self._table(depth - 1 - group))
        total.add(self._load_total(), self._table(depth))
        b.store_vectors(self._total, total.carried(self._choices.chains))

    def _group(self, number: int, positions: Sequence[int]) -> list[Value]:
        b, choices, size = self._b, self._choices, self._choices.block_bytes
        start, half = Address(self._cursor.at, number * choices.group_bytes), self._lanes // 2
        fields, covered = [], 0
        for at in dict.fromkeys(min(at, max(size - 16, 0)) for at in range(0, size, 16)):
            places = [start.plus(block * size + at) for block in range(self._lanes)]
            halves = [b.load(p[0]) if size == 16 else b.gather(p) for p in (places[:half], places[half:])]
            for odd in (0, 1):
                first, end = at + 8 * odd, min(at + 8 * odd + 8, size)
                if end > covered:
                    word = b.mask(b.shuffle(interleave(self._lanes, odd), *halves), 8 * (end - first))
                    fields.append(Field(b.shift_right(word, 8 * (covered - first)), 8 * covered))
                    covered = end
        if self._by_element and len(positions) == self._rep.limbs:
            # Four halves fill one register, so limbs that are cut from halves take half the shifts.
            fields = [half for field in fields for half in halves_of(b, field)]
        limbs = cut(b, fields, positions)
        k = max(k for k, bit in enumerate(positions) if bit <= 8 * size)
        limbs[k] = b.offset(limbs[k], choices.padding << 8 * size - positions[k], "padding")
        return limbs

    def _sum_lanes(self, columns: Sequence[Value]) -> tuple[tuple[tuple[int, Interval], ...], int]:
        """Each round adds lanes in pairs, and packs two vectors' sums into one. Gives where each sum is."""
        b, lanes = self._b, self._lanes
        vectors, distance = list(columns), 1
        while distance < lanes:
            low = tuple(lane - distance + lanes if lane & distance else lane for lane in range(lanes))
            high = tuple(pick + distance for pick in low)
            across = tuple(lane ^ distance for lane in range(lanes))
            odd = [b.add(v, b.shuffle(across, v)) for v in vectors[len(vectors) // 2 * 2 :]]
            pairs = zip(vectors[::2], vectors[1::2], strict=False)
            vectors = [b.add(b.shuffle(low, *pair), b.shuffle(high, *pair)) for pair in pairs] + odd
            distance *= 2
        b.store_vectors(self._work.plus(16), vectors)
        sums = [column.bound.scaled(lanes) for column in columns]
        if not all(bound.within(WORD) for bound in sums):
            raise BoundsError("a sum of lanes does not fit")
        return tuple((16 + 8 * k, bound) for k, bound in enumerate(sums)), 16 + len(vectors) * b.vector_bytes

    def _merged(self, sources: Sequence[Value]) -> Value:
        """Lane i of source i."""
        merged, *others = dict.fromkeys(sources)
        for other in others:
            pattern = tuple(
                lane + self._lanes if source is other else lane for lane, source in enumerate(sources)
            )
            merged = self._b.shuffle(pattern, merged, other)
        return merged

    def _spread(self, factors: Multiples, lane: int) -> Multiples:
        return {key: self._b.shuffle((lane,) * self._lanes, value) for key, value in factors.items()}

    def _keep(
        self, exponent: int, factors: Multiples, rooms: Sequence[Address] = (), pair: int | None = None
    ) -> None:
        """NEON's multiplier takes either half of a word, so there a limb shares one with a multiple of it."""
        b, words = self._b, dict[tuple[int, int], list[tuple[int, int]]]()
        for j, m in factors:
            shares = self._by_element and len(words.get((j, 1), ())) == 1
            words.setdefault((j, 1 if shares else m), []).append((j, m))
        self._tables[exponent] = {}
        for number, keys in enumerate(words.values()):
            low, *high = (factors[key] for key in keys)
            if high and not hull((low.bound, high[0].bound)).within(unsigned(32)):
                raise BoundsError("a multiple of a power does not fit half a word")
            address = rooms[number] if rooms else b.buffer(b.vector_bytes)
            b.store(
                address, b.bitwise(Op.BLEND_HALVES, low, b.shift_left(high[0], 32)) if high else low, pair
            )
            self._tables[exponent][address] = {key: factors[key].bound for key in keys}

    def _table(self, exponent: int) -> Multiples:
        b, factors = self._b, dict[tuple[int, int], Value]()
        load = b.load_repeated if self._by_element and exponent else b.load
        for address, held in self._tables[exponent].items():
            if len(held) == 1:
                values = [load(address, *held.values())]
            else:
                word = load(address, WORD)
                values = list(map(b.assume, (b.mask(word, 32), b.shift_right(word, 32)), held.values()))
            factors.update(zip(held, values, strict=True))
        return factors

    def _load_total(self) -> list[Value]:
        return self._b.load_vectors(self._total, self._bounds)
