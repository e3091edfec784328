"""The self-test of a polynomial's functions. `_noise` has a twin in polynomial.c.j2."""

from collections.abc import Callable, Iterator
from functools import cache

from ..backend.common.names import Names
from ..spec.model import KeyPart, Polynomial, Spec
from ..spec.polynomial import STATE_BYTES
from .answers import checksum, known_answers

# Far enough to reach the deepest loop that the default schedule has, with a short block at the end.
_BLOCKS = 699


def polynomial_test(
    spec: Spec, names: Names, operation: str, datum: Callable[[bytes, str], str]
) -> tuple[int, tuple[str, ...]]:
    """The words that it needs, and its statements. The test of `final` is that of all the streaming calls.

    `datum` gives the name of a constant array with some bytes.
    """
    polynomial = spec.polynomial
    assert polynomial
    if operation in ("init", "update"):
        return 0, ()
    size = polynomial.block_bytes
    longest = _BLOCKS * size + size // 2
    state, tag = "AT(0)", f"AT({STATE_BYTES // 8})"

    def test(key: str, message: str, length: int, expected: bytes) -> Iterator[str]:
        if operation == "mac":
            yield f"{names.symbol('mac')}({tag}, {message}, {length}, {key});"
        else:
            yield f"{names.symbol('init')}({state}, {key});"
            yield f"{names.symbol('update')}({state}, {message}, 1);"
            yield f"{names.symbol('update')}({state}, {message} + 1, {length - 1});"
            yield f"{names.symbol('final')}({state}, {tag});"
        yield f"bad |= sum_tag({tag}) ^ {checksum(expected):#x}u;"

    key_at = STATE_BYTES + 32
    start = key_at + polynomial.key_bytes
    lines = [f"noise(BYTES(w), {start + longest});"]
    data = _noise(start + longest)
    for length in (size + size // 2, 41 * size, longest):
        expected = _tag(spec.prime, polynomial, data[key_at:start], data[start : start + length])
        lines += test(f"BYTES(w) + {key_at}", f"BYTES(w) + {start}", length, expected)
    for answer in known_answers(spec, "polynomial", "mac"):
        key, message = answer.inputs["key"], answer.inputs["msg"]
        lines += test(datum(key, "uint8_t"), datum(message, "uint8_t"), len(message), answer.outputs["tag"])
    return -(-(start + longest) // 8), tuple(lines)


@cache
def _noise(count: int) -> bytes:
    state = 0
    return bytes((state := checksum([0], state)) & 0xFF for _ in range(count))


def _tag(prime: int, polynomial: Polynomial, key: bytes, message: bytes) -> bytes:
    def part(place: KeyPart | None) -> int:
        return int.from_bytes(key[place.at : place.at + place.size], "little") & place.mask if place else 0

    total, point = 0, part(polynomial.point)
    for at in range(0, len(message), polynomial.block_bytes):
        block = message[at : at + polynomial.block_bytes] + bytes([polynomial.padding])
        total = (total + int.from_bytes(block, "little")) * point % prime
    size = polynomial.tag_bytes
    return ((total + part(polynomial.addend)) % (1 << 8 * size)).to_bytes(size, "little")
