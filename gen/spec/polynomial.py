"""The `[polynomial]` table: a message's blocks as the coefficients of a polynomial over fp."""

from collections.abc import Mapping
from typing import Any

from .document import Document
from .expressions import Scope, read_value
from .model import KeyPart, Polynomial
from .parse import parse_expression
from .place import Place, number, string, table

OPERATIONS = ("mac", "init", "update", "final")
STATE_BYTES = 1024
PRIME_BITS = range(65, 257)
MAX_FOLD_BITS = 32
MAX_KEY_BYTES = 256
MIN_TAG_BYTES = 4

_KEYS = ("block_bytes", "padding", "key_bytes", "point", "addend", "tag_bytes")


def read_polynomial(document: Document, scope: Scope) -> Polynomial | None:
    if "polynomial" not in document.root.keys:
        return None
    place = Place(document.root.label, "polynomial")
    keys = table(document.root.keys["polynomial"], place, _KEYS)
    prime = scope.field_tower().prime
    bits = prime.bit_length()
    if bits not in PRIME_BITS or ((1 << bits) - prime).bit_length() > MAX_FOLD_BITS:
        sizes = f"k from {PRIME_BITS[0]} to {PRIME_BITS[-1]} and c below 2^{MAX_FOLD_BITS}"
        raise place.error(f"the modulus of fp must be 2^k - c, with {sizes}")
    block_bytes = _number(keys, "block_bytes", place, 1, (bits - 1) // 8)
    padding = _number(keys, "padding", place, 0, 255)
    if padding + 1 << 8 * block_bytes > prime:
        raise place.at("padding").error("a padded block can reach p; shorten the block or the padding")
    key_bytes = _number(keys, "key_bytes", place, 1, MAX_KEY_BYTES)
    tag_bytes = _number(keys, "tag_bytes", place, MIN_TAG_BYTES, bits // 8)
    point = _key_part(keys.get("point"), place.at("point"), key_bytes, -(-bits // 8), scope)
    if point.mask >> bits:
        raise place.at("point").error(f"the point is longer than p; give a mask below 2^{bits}")
    addend = None
    if "addend" in keys:
        addend = _key_part(keys["addend"], place.at("addend"), key_bytes, tag_bytes, scope)
        if max(point.at, addend.at) < min(point.at + point.size, addend.at + addend.size):
            raise place.at("addend").error("it shares bytes of the key with the point")
    return Polynomial(block_bytes, padding, key_bytes, point, addend, tag_bytes)


def _key_part(value: object, place: Place, key_bytes: int, most: int, scope: Scope) -> KeyPart:
    if value is None:
        raise place.error("this key is missing")
    keys = table(value, place, ("at", "bytes", "mask"))
    size = _number(keys, "bytes", place, 1, min(most, key_bytes))
    at = _number(keys, "at", place, 0, key_bytes - size)
    if "mask" not in keys:
        return KeyPart(at, size, (1 << 8 * size) - 1)
    place = place.at("mask")
    mask = read_value(parse_expression(string(keys["mask"], place), place), scope.at(place))
    if not isinstance(mask, int) or not 0 < mask < 1 << 8 * size:
        raise place.error(f"expected an integer from 1 to 2^{8 * size} - 1")
    return KeyPart(at, size, mask)


def _number(keys: Mapping[str, Any], key: str, place: Place, least: int, most: int) -> int:
    return number(keys.get(key), range(least, most + 1), place.at(key))
