"""Secret integers of fixed width, such as scalars. They are always sliced, in two's complement.

Lower limbs are unsigned, and the top one has the integer's sign.
"""

import hashlib
from collections.abc import Sequence

from ...limb.builder import Builder
from ...limb.carry import Columns, carry_limbs
from ...limb.interval import Interval, point, signed, total, unsigned
from ...limb.ir import Address, Function, Scalar
from ...limb.modular.words import regroup
from ...limb.number import Number, Representation
from ...program.ir import Variable
from ...unit.module import Module
from ..elements import read_words, write_words
from .spelling import sum_text, words_of

_RADIX = 28
_RESULT = Scalar("r", pointer=True)


def limb_bounds(integer: Variable) -> list[Interval]:
    lower = (integer.bits - 1) // _RADIX
    return [
        *[unsigned(_RADIX)] * lower,
        (signed if integer.signed else unsigned)(integer.bits - _RADIX * lower),
    ]


def _type(integer: Variable) -> str:
    return f"{'int' if integer.signed else 'uint'}{integer.bits}"


def _encoded(integer: Variable, little: bool) -> str:
    return f"a {'little' if little else 'big'}-endian integer of {integer.bits} bits"


def decode_integer_routine(module: Module, integer: Variable, little: bool) -> str:
    """Takes the integer, the bytes, and their stride."""
    name = f"decode_integer{integer.bits}" + ("_little" if little else "")

    def build() -> Function:
        b = Builder(module.target)
        source, stride = Scalar("a", pointer=True), Scalar("stride")
        words = read_words(b, source, stride, integer.bits // 8, "little" if little else "big")
        b.store_vectors(Address(_RESULT), regroup(b, words, 64, _RADIX, unsigned(integer.bits)))
        return b.finish(name, [_RESULT, source, stride])

    summary = f"Reads {_encoded(integer, little)} at a into limbs. Lanes are stride bytes apart."
    return module.subroutine(name, build, summary)


def encode_integer_routine(module: Module, integer: Variable, little: bool) -> str:
    """Takes the bytes, the integer, and the bytes' stride."""
    name = f"encode_integer{integer.bits}" + ("_little" if little else "")

    def build() -> Function:
        b = Builder(module.target)
        source, stride = Scalar("a", pointer=True), Scalar("stride")
        limbs = b.load_vectors(Address(source), limb_bounds(integer))
        words = regroup(b, limbs, _RADIX, 64, unsigned(integer.bits))
        write_words(b, _RESULT, stride, words, integer.bits // 8, "little" if little else "big")
        return b.finish(name, [_RESULT, source, stride])

    summary = f"Writes limbs as {_encoded(integer, little)} at r. Lanes are stride bytes apart."
    return module.subroutine(name, build, summary)


def arithmetic_routine(
    module: Module, target: Variable, terms: Sequence[tuple[int, Variable]], constant: int, shift: int
) -> str:
    """Takes the target, and then each term's integer."""
    shape = [(hex(factor), x.bits, x.signed) for factor, x in [(constant, target), *terms]]
    name = f"integer{target.bits}_{hashlib.sha256(repr((shape, shift)).encode()).hexdigest()[:8]}"

    def build() -> Function:
        b = Builder(module.target)
        rep = Representation(module.target, module.spec.prime, _RADIX, split=False)
        pointers = [Scalar(f"a{i}", pointer=True) for i in range(len(terms))]
        columns = Columns(b, rep)
        for pointer, (factor, integer) in zip(pointers, terms, strict=True):
            limbs = b.load_vectors(Address(pointer), limb_bounds(integer))
            for j, digit in enumerate(rep.digits(factor, factor.bit_length() // _RADIX + 2)):
                for i, limb in enumerate(limbs):
                    columns.accumulate(i + j, limb, b.constant(digit, "factor"))
        whole = total((signed if x.signed else unsigned)(x.bits).scaled(factor) for factor, x in terms)
        # One limb more than any value needs takes the sign, and leaves plain bits below it.
        count = -(-max(shift + target.bits, whole.plus(point(constant)).magnitude.bit_length()) // _RADIX)
        digits = carry_limbs(
            b, Number(columns.take_all(), whole), _RADIX, count + 1, unsigned(_RADIX), constant
        )
        bounds = limb_bounds(target)
        *lower, top = regroup(
            b, digits[:count], _RADIX, _RADIX, unsigned(_RADIX * count), -shift, len(bounds)
        )
        low, high = bounds[-1]
        top = b.offset(b.mask(b.offset(top, -low, "half"), (high - low).bit_length()), low, "half")
        b.store_vectors(Address(_RESULT), [*lower, top])
        return b.finish(name, [_RESULT, *pointers])

    text = sum_text(((factor, f"a{i}") for i, (factor, _) in enumerate(terms)), constant, shift)
    operands = "".join(f" a{i} is {_type(integer)}." for i, (_, integer) in enumerate(terms))
    source = ["from", _type(terms[0][1])] if len(terms) == 1 else []
    title = "_".join([_type(target), *words_of(text), *source])
    return module.subroutine(name, build, f"r = {text}, wrapped to {_type(target)}.{operands}", title)
