"""Multiplies rows out, and takes Montgomery steps between them.

Interleaving the two keeps only one number's worth of columns alive, and fills the wait for each quotient
digit with independent products. When the columns outnumber the registers, a pass takes several rows at
once, so that each column is loaded and stored once for all of them.
"""

from collections.abc import Sequence

from .builder import SPLIT, Builder
from .carry import Chain, Columns, product_share
from .interval import Interval, signed, unsigned
from .ir import Value
from .number import Representation, Row, constant_number


def default_rows_per_pass(rep: Representation) -> int:
    return 1 if rep.registers + 2 <= rep.target.registers else rep.target.registers // 4


def run_rows(
    b: Builder, rep: Representation, start: Sequence[Value], rows: Sequence[Row], steps: int, per_pass: int
) -> tuple[Value, ...]:
    """The columns of (start + rows + q p) / 2^(radix steps), where q makes the division exact."""
    sweep = _Sweep(b, rep, start)
    passes: dict[int, list[Row]] = {number: [] for number in range(-(-steps // per_pass))}
    for row in rows:
        passes.setdefault(row.turn // per_pass, []).append(row)
    for number, group in sorted(passes.items()):
        first = number * per_pass
        sweep.run_pass(group, range(first, min(first + per_pass, steps)), by_column=per_pass > 1)
    return sweep.finish(steps)


class _Sweep:
    def __init__(self, b: Builder, rep: Representation, start: Sequence[Value]) -> None:
        self._b, self._rep = b, rep
        self._columns = Columns(b, rep, start)
        self._chain = Chain(b, rep.radix)
        self._prime = constant_number(b, rep, rep.prime, "p").limbs

    def run_pass(self, rows: list[Row], steps: range, by_column: bool) -> None:
        rows = list(rows)
        for k in steps:
            self._accumulate([(row, k) for row in rows])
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


def reduced_bound(rep: Representation, whole: Interval, steps: int) -> Interval:
    bits = rep.radix * steps
    return whole.plus(unsigned(bits).scaled(rep.prime)).exact_shifted(bits)
