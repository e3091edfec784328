"""Multiplies rows out, and takes Montgomery steps between them.

Interleaving the two keeps only one number's worth of columns alive, and fills the wait for each quotient
digit with independent products. When the columns outnumber the registers, a pass takes several rows at
once, so that each column is loaded and stored once for all of them.

A quick step (Orup's) adds a multiple of p whose lowest limb is -1. The quotient digit is then the
column's own low bits, which halves the wait for it. That multiple is a limb longer than p, so the last
two steps are ordinary ones, and leave almost none of the excess.
"""

from collections.abc import Sequence

from ..builder import SPLIT, Builder
from ..carry import Chain, Columns, product_share
from ..interval import Interval, signed, unsigned
from ..ir import Value
from ..number import Representation, Row, constant_number


def default_rows_per_pass(rep: Representation) -> int:
    return 1 if rep.registers + 2 <= rep.target.registers else rep.target.registers // 4


def run_rows(
    b: Builder,
    rep: Representation,
    start: Sequence[Value],
    rows: Sequence[Row],
    steps: int,
    per_pass: int,
    quick: int = 0,
) -> tuple[Value, ...]:
    """The columns of (start + rows + q p) / 2^(radix steps), where q makes the division exact.

    The first `quick` steps are quick ones.
    """
    sweep = _Sweep(b, rep, start, quick)
    passes: dict[int, list[Row]] = {number: [] for number in range(-(-steps // per_pass))}
    for row in rows:
        passes.setdefault(row.turn // per_pass, []).append(row)
    for number, group in sorted(passes.items()):
        first = number * per_pass
        sweep.run_pass(group, range(first, min(first + per_pass, steps)), by_column=per_pass > 1)
    return sweep.finish(steps)


class _Sweep:
    def __init__(self, b: Builder, rep: Representation, start: Sequence[Value], quick: int) -> None:
        self._b, self._rep, self._quick = b, rep, quick
        self._columns = Columns(b, rep, start)
        self._chain = Chain(b, rep.radix)
        self._prime = constant_number(b, rep, rep.prime, "p").limbs
        self._multiple = constant_number(b, rep, quick_multiple(rep), "quick_p").limbs

    def run_pass(self, rows: list[Row], steps: range, by_column: bool) -> None:
        rows = list(rows)
        for k in steps:
            self._accumulate([(row, k) for row in rows])
            if k < self._quick:
                rows.append(Row(k, k + 1, self._multiple, self._drop_column(k)))
            else:
                rows.append(Row(k, k + 1, self._prime[1:], self._clear_column(k)))
        first = steps.stop if steps else 0
        rest = [
            (row, k) for row in rows for k in range(max(first, row.column), row.column + len(row.factors))
        ]
        self._accumulate(sorted(rest, key=lambda item: item[1]) if by_column else rest)

    def finish(self, steps: int) -> tuple[Value, ...]:
        self._columns.add(steps, self._chain.absorb(self._b.zero))
        return self._columns.take_all(steps)

    def _accumulate(self, products: list[tuple[Row, int]]) -> None:
        for row, k in products:
            if 0 <= k - row.column < len(row.factors):
                self._columns.accumulate(k, row.factors[k - row.column], row.multiplier, row.sign)

    def _drop_column(self, k: int) -> Value:
        """Carries out of column k, and gives the limb that stays, which the -1 of the multiple cancels."""
        b, rep = self._b, self._rep
        column = self._chain.enter(self._columns.take(k))
        low = b.mask(column, rep.radix)
        quotient = low
        if rep.spread == 2:
            # Masking last lets a full-width multiplier do without the mask.
            quotient = b.mask(b.shuffle(rep.within_pair(0, 0), column), rep.radix)
            self._columns.add(k + rep.registers, b.shuffle(rep.within_pair(1, None), low))
        self._chain.leave(column)
        return quotient

    def _clear_column(self, k: int) -> Value:
        """Adds the multiple of p's lowest limb that clears column k, and gives that multiple."""
        b, rep, chain, lowest = self._b, self._rep, self._chain, self._prime[0]
        later = product_share(rep, unsigned(rep.radix), lowest.bound)
        column = chain.enter(self._columns.take(k, later), later=later)
        quotient = self._quotient(column)
        if not rep.split:
            column = b.add(column, b.mul(lowest, quotient))
        elif rep.radix == SPLIT and rep.spread == 1:
            # The low half only rounds the column up to a multiple of 2^52, which an addition does too.
            column = b.offset(column, (1 << SPLIT) - 1, "mask")
        else:
            column = b.madd(column, lowest, quotient, high=False)
        chain.leave(column)
        if rep.split and rep.radix == SPLIT and rep.spread == 1:
            chain.value = b.madd(chain.value, lowest, quotient, high=True)
        elif rep.split:
            self._columns.accumulate_high(k, lowest, quotient)
        if rep.spread == 2:
            # The even lanes are now zero; what is left in the odd ones belongs to a later register.
            self._columns.add(k + rep.registers, b.shuffle(rep.within_pair(1, 0), b.mask(column, rep.radix)))
        return quotient

    def _quotient(self, column: Value) -> Value:
        b, rep = self._b, self._rep
        factor = b.constant(rep.montgomery_factor, "minus_inverse_p")
        if rep.montgomery_factor == 1:
            quotient = column
        elif rep.split:
            quotient = b.madd(b.zero, b.truncate(column, unsigned(SPLIT)), factor, high=False)
        else:
            quotient = b.mul(b.truncate(column, signed(32)), factor)
        quotient = b.mask(quotient, rep.radix)
        return quotient if rep.spread == 1 else b.shuffle(rep.within_pair(0, 0), quotient)


def quick_multiple(rep: Representation) -> int:
    """What a quick step adds above the column that it clears. It is at most p."""
    return (rep.montgomery_factor * rep.prime + 1) >> rep.radix


def quick_steps(rep: Representation, whole: Interval, steps: int) -> int:
    """None, if even their small excess would cost the result another multiple of p."""
    quick = max(0, steps - 2)
    most, plain = (reduced_bound(rep, whole, steps, count).high // rep.prime for count in (quick, 0))
    return quick if most == plain else 0


def reduced_bound(rep: Representation, whole: Interval, steps: int, quick: int = 0) -> Interval:
    early = unsigned(rep.radix * quick).scaled(rep.montgomery_factor)
    late = unsigned(rep.radix * (steps - quick)).scaled(1 << rep.radix * quick)
    return whole.plus(early.plus(late).scaled(rep.prime)).exact_shifted(rep.radix * steps)
