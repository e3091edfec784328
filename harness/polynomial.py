"""A spec's polynomial by its definition, and the manifest's account of how the code holds it."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..gen.spec.model import KeyPart, Polynomial, Spec
from ..gen.spec.polynomial import OPERATIONS, STATE_BYTES
from .errors import Mismatch
from .manifest import Function

WORD = (1 << 64) - 1
ROLES = {
    "mac": ("out", "in", "count", "in"),
    "init": ("out", "in"),
    "update": ("out", "in", "count"),
    "final": ("out", "out"),
}
_MAX_LIMBS = 32


@dataclass(frozen=True)
class Layout:
    """`state` has the bytes of each of its parts. The accumulator's words, or limbs, run from 0 to a limit.

    In lanes, limbs lie at the bits `positions`, and `blocks` has each lane's block within a group.
    """

    operation: str
    word_limits: tuple[int, ...]
    state: Mapping[str, range]
    positions: tuple[int, ...]
    limb_limits: tuple[int, ...]
    blocks: tuple[int, ...]


def polynomial_of(spec: Spec) -> Polynomial:
    if spec.polynomial is None:
        raise Mismatch("the spec has no polynomial")
    return spec.polynomial


def read_layout(spec: Spec, function: Function) -> Layout:
    polynomial, node = polynomial_of(spec), function.node
    assert node
    operation = node["operation"].choice(OPERATIONS)
    if tuple(parameter.role for parameter in function.parameters) != ROLES[operation]:
        raise Mismatch(f"its parameters are not those of {operation}")

    def numbers(key: str, most: int, count: int | None = None) -> tuple[int, ...]:
        items = node[key].items(count or 1, count or _MAX_LIMBS)
        return tuple(item.integer(0, most) for item in items)

    limits, state = numbers("word_limits", WORD), {}
    if operation != "mac":
        sizes = {
            "total": 8 * len(limits),
            "point": 8 * len(mask_words(polynomial.point)),
            "addend": 8 * len(mask_words(polynomial.addend)),
            "count": 8,
            "buffer": polynomial.block_bytes,
        }
        for name, size in sizes.items():
            at = node["state"][name].integer(0, STATE_BYTES - size)
            state[name] = range(at, at + size)
        if len({at for part in state.values() for at in part}) < sum(sizes.values()):
            raise node["state"].error("two of its parts overlap")
    if not node["positions"].given:
        return Layout(operation, limits, state, (), (), ())
    positions, blocks = numbers("positions", spec.prime.bit_length()), numbers("blocks", _MAX_LIMBS)
    if max(blocks) >= len(blocks):
        # A proof tells limbs in lanes from a state's words by their power of the point, which is positive.
        raise node["blocks"].error("must each be below the number of lanes")
    return Layout(operation, limits, state, positions, numbers("limb_limits", WORD, len(positions)), blocks)


def mask_words(part: KeyPart | None) -> list[int]:
    return [part.mask >> bit & WORD for bit in range(0, part.mask.bit_length(), 64)] if part else []


def key_part(key: bytes, part: KeyPart | None) -> int:
    return int.from_bytes(key[part.at : part.at + part.size], "little") & part.mask if part else 0


def evaluate(spec: Spec, point: int, message: bytes, total: int = 0) -> int:
    """Modulo p, going on from `total`."""
    polynomial = polynomial_of(spec)
    for at in range(0, len(message), polynomial.block_bytes):
        block = message[at : at + polynomial.block_bytes]
        coefficient = int.from_bytes(block, "little") + polynomial.padding * 256 ** len(block)
        total = (total + coefficient) * point % spec.prime
    return total % spec.prime


def tag_of(polynomial: Polynomial, remainder: int, addend: int) -> bytes:
    return ((remainder + addend) % (1 << 8 * polynomial.tag_bytes)).to_bytes(polynomial.tag_bytes, "little")


def mac(spec: Spec, key: bytes, message: bytes) -> bytes:
    polynomial = polynomial_of(spec)
    remainder = evaluate(spec, key_part(key, polynomial.point), message)
    return tag_of(polynomial, remainder, key_part(key, polynomial.addend))
