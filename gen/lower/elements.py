"""Subroutines on stored elements that are not arithmetic: encodings and tests.

A flag is one vector, all ones or all zeros in each lane. In rows, all its lanes agree.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from ..limb.builder import Builder
from ..limb.exact import arithmetic as exact
from ..limb.exact.number import ExactRepresentation
from ..limb.interval import Interval, unsigned
from ..limb.ir import Address, Assign, Function, Move, Op, Scalar, Value
from ..limb.modular.linear import tidy_to_store
from ..limb.modular.words import below_prime, canonical, from_words
from ..limb.number import Number, Representation
from ..program import ir as program
from ..unit.module import Module
from ..unit.storage import Storage
from .byte_order import ByteOrder, needs_conversion, word_move
from .scales import element_words, scaled, shares_reduction, shifted, shifts_cheaply

# Besides a program's encodings there is `plain`: an array function's little-endian words.
Encoding = program.Encoding | Literal["plain"]
FLAG = Interval(-1, 0)
_RESULT, _SOURCE, _FLAG = (Scalar(name, pointer=True) for name in ("r", "a", "flag"))
_FORMS = {
    "big": "big-endian bytes",
    "little": "little-endian bytes",
    "mont": "words in Montgomery form",
    "plain": "words",
}
_STRIDE, _COUNT = Scalar("stride"), Scalar("count")


def encoded_bytes(rep: Representation, encoding: Encoding) -> int:
    return -(-rep.prime.bit_length() // 8) if encoding in ("big", "little") else 8 * rep.words


def _encoded_scale(rep: Representation, encoding: Encoding) -> int:
    return 64 * rep.words if encoding == "mont" else 0


def _byte_order(encoding: Encoding) -> ByteOrder:
    return "big" if encoding == "big" else "little" if encoding == "little" else "native"


def _byte_moves(size: int, big: bool, lanes: int) -> Iterator[tuple[int, int, bool]]:
    """Offsets in an encoding and in one lane of sliced words, and whether a whole word goes there."""
    for word in range(size // 8):
        yield (size - 8 * word - 8 if big else 8 * word), 8 * word * lanes, True
    for byte in range(size % 8):
        # The odd bytes are the number's top, and their word is staged in the same byte order.
        top = size // 8 * 8
        yield (
            (byte, top * lanes + 8 - size % 8 + byte, False)
            if big
            else (top + byte, top * lanes + byte, False)
        )


def read_words(b: Builder, source: Scalar, stride: Scalar | None, size: int, order: ByteOrder) -> list[Value]:
    """`size` bytes for each lane, `stride` apart. With no stride, the same for all."""
    count = -(-size // 8)
    staged = b.buffer(count * b.vector_bytes)
    top = staged.plus((count - 1) * b.vector_bytes)
    if size % 8:
        b.store(top, b.zero)
    with _each_lane(b, source, stride) as (at, lane):
        for offset, place, whole in _byte_moves(size, order == "big", b.target.lanes):
            ends = staged.plus(place).indexed(lane), at.plus(offset)
            b.emit(word_move(b.target, *ends, "read", order) if whole else Move(*ends, 1))
        if size % 8 and needs_conversion(b.target, order):
            b.emit(word_move(b.target, top.indexed(lane), top.indexed(lane), "read", order))
    if stride is None:
        return [b.load_repeated(staged.plus(k * b.vector_bytes), unsigned(64)) for k in range(count)]
    return b.load_vectors(staged, [unsigned(64)] * count)


def write_words(
    b: Builder, result: Scalar, stride: Scalar | None, words: Sequence[Value], size: int, order: ByteOrder
) -> None:
    """With no stride, the lanes are all alike, and only the first is written."""
    staged = b.buffer(len(words) * b.vector_bytes)
    top = staged.plus((len(words) - 1) * b.vector_bytes)
    b.store_vectors(staged, words)
    with _each_lane(b, result, stride) as (at, lane):
        if size % 8 and needs_conversion(b.target, order):
            b.emit(word_move(b.target, top.indexed(lane), top.indexed(lane), "write", order))
        for offset, place, whole in _byte_moves(size, order == "big", b.target.lanes):
            ends = at.plus(offset), staged.plus(place).indexed(lane)
            b.emit(word_move(b.target, *ends, "write", order) if whole else Move(*ends, 1))


@contextmanager
def _each_lane(b: Builder, start: Scalar, stride: Scalar | None) -> Iterator[tuple[Address, Scalar | None]]:
    if stride is None:
        yield Address(start), None
        return
    at = b.assign("copy", start)
    with b.loop(b.vector_bytes, 8) as lane:
        yield Address(at), lane
        b.emit(Assign(at, "add", at, stride))


def _advance(b: Builder, *steps: tuple[Scalar, int]) -> None:
    for pointer, amount in steps:
        b.emit(Assign(pointer, "add", pointer, amount))


def _restrict(b: Builder, flag: Value) -> None:
    b.store(Address(_FLAG), b.keep_if(flag, b.load(Address(_FLAG), FLAG)))


def decode_routine(module: Module, storage: Storage, encoding: Encoding) -> str:
    """Takes the elements, the flag for being canonical, the bytes, their stride, and a count."""
    name = f"decode_{encoding}_{storage.name}"

    def build() -> Function:
        b, rep = Builder(module.target), storage.rep
        size = encoded_bytes(rep, encoding)
        b.store(Address(_FLAG), b.constant(-1, "ones"))
        with b.loop(_COUNT):
            words = read_words(b, _SOURCE, None if storage.rows else _STRIDE, size, _byte_order(encoding))
            x = from_words(b, rep, words, unsigned(8 * size))
            bits = rep.scale_bits - _encoded_scale(rep, encoding)
            if isinstance(rep, ExactRepresentation):
                _restrict(b, exact.below_prime(b, rep, x))
                x = exact.rescale(b, rep, x, bits)
            else:
                _restrict(b, below_prime(b, rep, x))
                cheap = shifts_cheaply(rep, x, bits)
                x = shifted(b, rep, x, bits) if cheap else scaled(b, module, rep, x, bits)
                x = tidy_to_store(b, rep, x)
            storage.store(b, [Address(_RESULT)], x)
            _advance(b, (_RESULT, storage.size()), (_SOURCE, size))
        return b.finish(name, [_RESULT, _FLAG, _SOURCE, _STRIDE, _COUNT])

    summary = f"Reads count coefficients from {_FORMS[encoding]} at a, where lanes are stride bytes apart."
    return module.subroutine(name, build, f"{summary} The flag says whether all were below p.")


def encode_routine(module: Module, storage: Storage, encoding: Encoding) -> str:
    """Takes the bytes, the elements, the bytes' stride, and a count."""
    name = f"encode_{encoding}_{storage.name}"

    def build() -> Function:
        b, rep = Builder(module.target), storage.rep
        size = encoded_bytes(rep, encoding)
        with b.loop(_COUNT):
            x = storage.load_element(b, Address(_SOURCE))
            bits = _encoded_scale(rep, encoding) - rep.scale_bits
            if isinstance(rep, ExactRepresentation):
                words = exact.in_radix(b, exact.rescale(b, rep, x, bits), rep.radix, 64).limbs
            elif encoding != "mont" and shares_reduction(rep):
                words = element_words(b, module, rep, x)
            else:
                words = canonical(b, rep, scaled(b, module, rep, x, bits), 64, rep.words)
            write_words(b, _RESULT, None if storage.rows else _STRIDE, words, size, _byte_order(encoding))
            _advance(b, (_RESULT, size), (_SOURCE, storage.size()))
        return b.finish(name, [_RESULT, _SOURCE, _STRIDE, _COUNT])

    summary = f"Writes count coefficients as {_FORMS[encoding]} at r, where lanes are stride bytes apart."
    return module.subroutine(name, build, summary)


def _is_zero(b: Builder, rep: Representation, x: Number) -> Value:
    bits = b.zero
    for limb in canonical(b, rep, x, rep.exact_radix, rep.limbs):
        bits = b.bitwise(Op.OR, bits, limb, unsigned(rep.radix))
    return b.sign(b.offset(bits, -1, "ones"))


def is_zero_routine(module: Module, storage: Storage) -> str:
    """Takes the flag, the elements, and a count."""
    name = f"is_zero_{storage.name}"

    def build() -> Function:
        b, rep = Builder(module.target), storage.rep
        b.store(Address(_FLAG), b.constant(-1, "ones"))
        with b.loop(_COUNT):
            x = storage.load_element(b, Address(_SOURCE))
            _restrict(b, exact.is_zero(b, x) if isinstance(rep, ExactRepresentation) else _is_zero(b, rep, x))
            _advance(b, (_SOURCE, storage.size()))
        return b.finish(name, [_FLAG, _SOURCE, _COUNT])

    return module.subroutine(name, build, "The flag says whether all count coefficients at a are 0 modulo p.")


def to_rows_routine(module: Module, rows: Storage) -> str:
    """Takes room for each lane's rows, sliced elements, the stride between lanes, and a count."""
    name = f"to_{rows.name}"

    def build() -> Function:
        b = Builder(module.target)
        with b.loop(_COUNT):
            places = [_RESULT]
            while len(places) < rows.slots:
                places.append(b.assign("add", places[-1], _STRIDE))
            rows.store(b, [Address(place) for place in places], rows.sliced.load_element(b, Address(_SOURCE)))
            _advance(b, (_RESULT, rows.size()), (_SOURCE, rows.sliced.size()))
        return b.finish(name, [_RESULT, _SOURCE, _STRIDE, _COUNT])

    summary = "Transposes count sliced coefficients into rows at r, where lanes are stride bytes apart."
    return module.subroutine(name, build, summary)
