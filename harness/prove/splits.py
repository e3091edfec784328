"""Cuts a number at a bit: x = q 2^k + r, with r from 0 to 2^k - 1.

Every shift, mask, truncation and overflow is such a cut. Fresh atoms for q and r are always a true model,
so no overflow is assumed away: one that matters leaves an atom that spoils the final identity. All the rest
of this file finds what else is true of q and r, so that right code can be proved.
"""

import heapq
from collections.abc import Iterable, Iterator

from .forms import Atom, Atoms, Expansion, Form, Monomial, Number, constant, exactly, plus
from .nearest import narrow_forms
from .terms import signed

_Key = frozenset[tuple[Monomial, int]]

# A number whose plain bound is this many bits too wide is not worth expanding in the hope that it fits.
_HOPELESS_BITS = 24


def twos(value: int) -> int:
    return (value & -value).bit_length() - 1


def _reduced(form: Form, bits: int) -> Form:
    half, mask = 1 << bits - 1, (1 << bits) - 1
    return {monomial: (c + half & mask) - half for monomial, c in form.items() if c & mask}


class Splitter:
    """One that `searches` is slow. It finds each quotient's best bound, and looks harder at remainders."""

    def __init__(self, atoms: Atoms, searches: bool = False) -> None:
        self._atoms, self._searches = atoms, searches
        # By the part that varies, and then by the constant.
        self._cuts: dict[_Key, dict[int, tuple[int, Number, Number]]] = {}
        self._remainders: dict[tuple[_Key, int], Number] = {}
        self._quotients: dict[tuple[_Key, int], Number] = {}
        # A limb, its width, and the number above it.
        self._tops: list[tuple[Monomial, int, Number]] = []

    def note_top(self, top: Number, carries: Form) -> None:
        """`top` has a known sign, and is the sum of `carries`. That says something of the limbs below it."""
        for monomial in carries:
            if len(monomial) == 1 and (definition := self._atoms.all[monomial[0]].definition):
                form, bits = definition
                self._tops.append((max(form, default=()), bits, top))

    def unsigned(self, x: Number, bits: int, settle: bool = True) -> Number:
        return self.split(x, bits, settle)[1]

    def signed(self, x: Number, bits: int) -> Number:
        half = 1 << bits - 1
        if -half <= x.low and x.high < half:
            return x
        return self.unsigned(x.offset(half), bits).offset(-half)

    def vanishes(self, x: Number, bits: int) -> bool:
        return not self.residue(x.form, bits)

    def as_remainder(self, x: Number) -> Number:
        """A product less its shifted high half is its low half, which is narrow though its terms are not."""
        if not x.high - x.low >> 64:
            return x
        quotient = max(x.form, key=lambda monomial: monomial[::-1], default=())
        if len(quotient) == 1 and (definition := self._atoms.all[quotient[0]].definition):
            form, bits = definition
            if twos(weight := x.form[quotient]) >= bits:
                rest = self._atoms.bounded(plus(plus(x.form, {quotient: -weight}), form, weight >> bits))
                if not rest.high - rest.low >> 64:
                    return rest.within(x.low, x.high)
        return x

    def split(self, x: Number, bits: int, settle: bool = False) -> tuple[Number, Number]:
        """With `settle`, which is slow, it tries to show that dropping the quotient loses nothing."""
        if bits == 0:
            return x, exactly(0)
        if x.low >> bits != x.high >> bits:
            plain = self._atoms.bounded(x.form)
            x = x.within(plain.low, plain.high)
        if x.low >> bits == x.high >> bits:
            if self._searches and x.low == x.high and any(x.form):
                return self._of_fixed(x, bits, settle)
            return exactly(x.low >> bits), x.offset(-(x.low >> bits << bits))
        self._atoms.spend(len(x.form))
        whole = {m: c >> bits for m, c in x.form.items() if c >> bits and (not m or twos(c) >= bits)}
        if whole:
            above = self._atoms.bounded(whole)
            quotient, remainder = self.split(x.plus(above, -1 << bits), bits, settle)
            quotient = quotient.plus(above)
        else:
            quotient, remainder = self._by_fields(x, bits, settle) or self._cut(x, bits, settle)
        return quotient.within(x.low >> bits, x.high >> bits), remainder

    def _of_fixed(self, x: Number, bits: int, settle: bool) -> tuple[Number, Number]:
        """A sign has fixed its value. A constant for the quotient would hide what that stands for."""
        rest = x.offset(-(x.low >> bits << bits))
        if not settle:
            quotient, remainder = self._cut(x, bits, settle)
            return quotient, remainder.within(rest.low, rest.high)
        reduced = self._atoms.bounded(_reduced(x.form, bits))
        if x.low >> bits and reduced.low == reduced.high:
            rest = reduced.offset(-(reduced.low >> bits << bits))
        return exactly(x.low >> bits), rest

    def _by_fields(self, x: Number, bits: int, settle: bool) -> tuple[Number, Number] | None:
        """If x is a + 2^s b, with a below 2^s, then the cut is one of b."""
        shifts = {monomial: twos(c) for monomial, c in x.form.items() if monomial}
        for shift in sorted(set(shifts.values()) - {0}):
            below = self._atoms.bounded({m: c for m, c in x.form.items() if shifts.get(m, 0) < shift})
            if below.high - below.low >> bits:
                break
            if (carry := below.low >> shift) == below.high >> shift:
                upper = plus({m: x.form[m] >> shift for m in shifts if shifts[m] >= shift}, constant(carry))
                above = Number(upper, x.low >> shift, x.high >> shift)
                quotient, remainder = self.split(above, bits - shift, settle)
                return quotient, below.offset(-carry << shift).plus(remainder, 1 << shift)
        return None

    def _cut(self, x: Number, bits: int, settle: bool) -> tuple[Number, Number]:
        """A second cut of one number is a cut of a piece from the first, which relates them."""
        cuts = self._cuts.setdefault(frozenset(item for item in x.form.items() if item[0]), {})
        offset = x.form.get((), 0)
        # The constants may differ above both cuts, or above one.
        known = next((c for c, cut in cuts.items() if not (offset - c) % (1 << min(bits, cut[0]))), offset)
        if known not in cuts:
            cuts[known] = bits, *self._fresh(x, bits, settle)
        # It is out of the table meanwhile, because a piece can be x again.
        first, upper, lower = cut = cuts.pop(known)
        if bits >= first:
            quotient, middle = self.split(upper.offset(offset - known >> first), bits - first, settle)
            remainder = lower.plus(middle, 1 << first)
        else:
            middle, remainder = self.split(lower, bits, settle)
            quotient = middle.plus(upper, 1 << first - bits).offset(offset - known >> bits)
        cuts[known] = cut
        return quotient, remainder

    def _fresh(self, x: Number, bits: int, settle: bool) -> tuple[Number, Number]:
        remainder = self._remainder(x, bits, settle)
        if self._searches:
            bound = self._atoms.expand(x)
            x = x.within(bound.low, bound.high)
        low, high = -(remainder.high - x.low >> bits), x.high - remainder.low >> bits
        multiple = plus(x.form, remainder.form, -1)
        if not self._searches:
            return self._atoms.new(Atom(low, high, (multiple, bits))), remainder
        # Code may find one carry twice, the second time as a borrow.
        for sign in (-1, 1):
            above = sign * multiple.get((), 0) >> bits
            key = frozenset(plus(plus({}, multiple, sign), constant(above << bits), -1).items()), bits
            if key in self._quotients:
                return exactly(0).plus(self._quotients[key].offset(above), sign).within(low, high), remainder
        quotient = self._atoms.new(Atom(low, high, (multiple, bits)))
        self._quotients[key] = quotient.offset(-above)
        return quotient, remainder

    def _remainder(self, x: Number, bits: int, settle: bool) -> Number:
        residue, ones = self.residue(x.form, bits), (1 << bits) - 1
        if not any(residue):
            return exactly(residue.get((), 0) & ones)
        key = frozenset(residue.items()), bits
        if key in self._remainders:
            return self._remainders[key]
        # The low bits of -1 - x are the complement of those of x. Rounding up relies on that.
        complement = frozenset(self.residue(plus(constant(-1), residue, -1), bits).items()), bits
        if complement in self._remainders:
            return exactly(ones).plus(self._remainders[complement], -1)
        tries = settle or (self._searches and x.low != x.high)
        congruent = self._congruent(x, residue, bits) if tries else ()
        found = self._settled((y for y in congruent if not y.high - y.low >> bits + _HOPELESS_BITS), bits)
        if found is None and settle and self._searches:
            found = self._settled(map(self._atoms.bounded, narrow_forms(self._atoms, x.form, bits)), bits)
        if found is None:
            # Centred, so that products of balanced limbs have tight bounds term by term.
            half = 1 << bits - 1
            congruence = plus(residue, constant(-half)), bits
            found = self._atoms.new(Atom(-half, half - 1, congruence=congruence)).offset(half)
        self._remainders[key] = found
        return found

    def _congruent(self, x: Number, residue: Form, bits: int) -> Iterator[Number]:
        """Numbers with the low bits of x, one of which the code may have meant by it."""
        yield x
        yield self._atoms.bounded(_reduced(x.form, bits))
        yield self._atoms.bounded(residue)
        for limb, width, top in self._tops:
            if (weight := x.form.get(limb, 0) << width) and twos(weight) >= bits:
                yield x.plus(top, weight)

    def _settled(self, congruent: Iterable[Number], bits: int) -> Number | None:
        """The remainder itself, if one of these numbers stays between two multiples of 2^bits."""
        tried: list[Form] = []
        for number in congruent:
            varying = {monomial: c for monomial, c in number.form.items() if monomial}
            if varying in tried:
                continue
            tried.append(varying)
            bound = self._atoms.expand(number, bits)
            if bound.low >> bits == bound.high >> bits:
                if self._is_plain_sum(number, varying, bound):
                    # A name would hide it from Karatsuba's terms, which must cancel against its products.
                    return number.within(bound.low, bound.high).offset(-(bound.low >> bits << bits))
                # Without the constant, which may be only the offset of a signed number.
                shift = signed(number.form.get((), 0), bits + 1)
                named = plus(number.form, constant(-shift))
                atom = self._atoms.new(Atom(bound.low - shift, bound.high - shift, (named, 0)))
                return atom.offset(shift - (bound.low >> bits << bits))
        return None

    def _is_plain_sum(self, number: Number, varying: Form, bound: Expansion) -> bool:
        """Whether it adds up atoms whose own bounds say all that is known, even in a product."""
        if any(len(monomial) > 1 for monomial in varying) or self._atoms.is_mixed(varying):
            return False
        plain = self._atoms.bounded(number.form)
        return (plain.low, plain.high) == (bound.low, bound.high)

    def residue(self, form: Form, bits: int) -> Form:
        """A form that is congruent modulo 2^bits, in atoms as early as can be.

        Each atom gives up as much of its coefficient as its relation allows, from the latest to the
        earliest, so that congruent forms end alike.
        """
        result = dict(form)
        waiting = [-monomial[0] for monomial in form if len(monomial) == 1]
        heapq.heapify(waiting)
        while waiting:
            index = -heapq.heappop(waiting)
            atom = self._atoms.all[index]
            # The atom times 2^shift is congruent to `earlier` times 2^scale.
            if atom.congruence:
                earlier, known = atom.congruence
                shift = scale = max(0, bits - known)
            elif atom.definition and index not in self._atoms.tops:
                (earlier, shift), scale = atom.definition, 0
            else:
                continue
            coefficient = signed(result[index,], bits)
            factor = coefficient + ((1 << shift) - 1 >> 1) >> shift
            if factor and shift < bits:
                self._atoms.spend(len(earlier))
                result[index,] = coefficient - (factor << shift)
                for monomial, c in earlier.items():
                    if len(monomial) == 1 and monomial not in result:
                        heapq.heappush(waiting, -monomial[0])
                    result[monomial] = result.get(monomial, 0) + (c * factor << scale)
        return _reduced(result, bits)
