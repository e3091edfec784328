"""Takes an entry from an array by a secret index.

An address that depended on the index would show in the cache, so every entry is read and masks keep the
wanted one. A small entry stays in registers while the array passes. A large one goes a few vectors at a time,
under masks that are made once.

Where the index may show, each lane's words are copied from its own entry. General registers do that as fast
as vectors could be blended, and leave the vector units to the arithmetic.
"""

from ...limb.builder import WORD, Builder
from ...limb.interval import signed, unsigned
from ...limb.ir import Address, Function, Move, Op, Scalar, Value
from ...unit.module import Module
from ..elements import FLAG

_RESULT, _ARRAY, _INDEX = (Scalar(name, pointer=True) for name in ("r", "a", "index"))
# Vectors in an array that is read by straight-line code.
_MAX_UNROLLED = 256
# Vectors of an entry that one turn of a loop takes.
_MAX_COLUMNS = 9


def lookup_routine(module: Module, length: int, size: int) -> str:
    """Takes the result, an array of `length` entries of `size` bytes, and an index of one limb."""
    name = f"lookup_{length}_of_{size}"

    def build() -> Function:
        b = Builder(module.target)
        index = b.load(Address(_INDEX), signed(32))
        negative = b.sign(index)
        magnitude = b.assume(b.sub(b.bitwise(Op.XOR, index, negative, signed(32)), negative), unsigned(32))
        vectors = size // b.vector_bytes
        fits = vectors <= b.target.registers // 2 and length * vectors <= _MAX_UNROLLED
        (_in_registers if fits and b.target.chooses else _by_columns)(b, magnitude, length, size)
        return b.finish(name, [_RESULT, _ARRAY, _INDEX])

    summary = f"r = a[|index|], or 0 if there is no such entry. Reads all {length}, of {size} bytes each."
    return module.subroutine(name, build, summary)


def _in_registers(b: Builder, magnitude: Value, length: int, size: int) -> None:
    """Each entry up to the wanted one replaces the one before."""
    words = [WORD] * (size // b.vector_bytes)
    found, short = b.load_vectors(Address(_ARRAY), words), b.sub(b.zero, magnitude)
    for entry in range(1, length):
        reached, values = b.sign(short), b.load_vectors(Address(_ARRAY, entry * size), words)
        found = [b.choose(reached, new, old) for new, old in zip(values, found, strict=True)]
        short = b.offset(short, 1, "one")
    within = b.sign(b.offset(magnitude, -length, "length"))
    b.store_vectors(Address(_RESULT), [b.keep_if(within, word) for word in found])


def _by_columns(b: Builder, magnitude: Value, length: int, size: int) -> None:
    masks = b.buffer(length * b.vector_bytes)
    for entry in range(length):
        difference = b.bitwise(Op.XOR, magnitude, b.constant(entry, "entry"), unsigned(32))
        b.store(masks.plus(entry * b.vector_bytes), b.sign(b.offset(difference, -1, "ones")))
    vectors = size // b.vector_bytes
    # Masks that outnumber the registers are loaded again on each turn, so a turn should do more with each.
    crowded = b.target.lanes > 1 and length >= b.target.registers and length * vectors > _MAX_UNROLLED
    width = max(n for n in range(1, _MAX_COLUMNS + 1) if vectors % n == 0) if crowded else 1
    with b.loop(size, width * b.vector_bytes) as column:
        found = [b.zero] * width
        for entry in range(length):
            mask = b.load(masks.plus(entry * b.vector_bytes), FLAG)
            words = b.load_vectors(Address(_ARRAY, entry * size, column), [WORD] * width)
            found = [b.add(total, b.keep_if(mask, word)) for total, word in zip(found, words, strict=True)]
        b.store_vectors(Address(_RESULT, 0, column), found)


def entry_address(b: Builder, array: Address, index: Address, size: int) -> Address:
    """Of the entry that the word at `index` names, which thereby becomes public."""
    return Address(b.assign("add", array, b.assign("mul", b.assign("load", index), size)))


def copy_by_lane(
    b: Builder, target: Address, array: Address, index: Address, size: int, sliced: bool
) -> None:
    """`size` is the target's. The array's entries are like it if `sliced`, and else have one lane."""
    words, stride = size // b.vector_bytes, b.vector_bytes if sliced else 8
    with b.loop(b.vector_bytes, 8) as lane:
        entry = entry_address(
            b, array.indexed(lane) if sliced else array, index.indexed(lane), words * stride
        )
        column = Address(b.assign("copy", target.indexed(lane)))
        for word in range(words):
            b.emit(Move(column.plus(word * b.vector_bytes), entry.plus(word * stride)))
