"""Lowers a program's `fold`, a map-reduce over any number of items.

The items go in groups of a bounded size, which keeps the frame's size fixed. Whole sets of lanes come
first, with items of its own in each lane, and the lanes' results are then combined one by one. The few
items left go to the code for one instance. With no items at all, one item of zeros gives the result.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

from ...limb.builder import Builder
from ...limb.ir import Address, Assign, Branch, Scalar
from ...program.ir import Fold, Ref
from ...unit.contracts import FoldRoom
from ...unit.module import Module
from ...unit.storage import Storage
from ..elements import FLAG, to_rows_routine
from ..formulas.arrays import clear
from .variables import Variables, copy, entry_bytes


def lower_fold(
    b: Builder,
    module: Module,
    storage: Storage,
    at: Variables,
    fold: Fold,
    routine: Callable[[str, Storage], str],
) -> FoldRoom:
    """`routine` gives a program's subroutine. The prover holds the code to its own copy of this scheme."""
    sizes = [at.size(ref) for ref in fold.outputs]
    offsets = list(accumulate(sizes, initial=0))
    record = offsets.pop()
    strides = [at.size(Ref(name)) for name in fold.buffers]
    pointers = [b.assign("copy", at.scalar(name)) for name in fold.buffers]
    count = b.assign("copy", at.public(fold.count))
    started = b.assign("copy", 0)
    sliced = storage.sliced if storage.rows else None

    def fields(start: Address) -> list[Address]:
        return [start.plus(offset) for offset in offsets]

    def absorb(part: Address) -> None:
        with b.block() as first:
            copy(b, total, part, record)
            b.emit(Assign(started, "copy", 1))
        with b.block() as later:
            b.call(routine(fold.combine, storage), *fields(combined), *fields(total), *fields(part))
            copy(b, total, combined, record)
        b.emit(Branch(started, "==", 0, first[0], later[0]))

    with b.scratch():
        total, combined, parts = b.buffer(record), b.buffer(record), b.buffer(record * storage.slots)
        room = {"total": total, "combined": combined, "parts": parts}
        if sliced:
            results = [b.buffer(entry_bytes(module.spec, sliced, at[ref])) for ref in fold.outputs]
            room |= {f"result {number}": result for number, result in enumerate(results)}
            blocks = b.assign("shr", count, storage.slots.bit_length() - 1)
            with _groups(
                b, blocks, fold.most, pointers, [stride * storage.slots for stride in strides]
            ) as size:
                b.call(routine(fold.group, sliced), *results, *pointers, size)
                for ref, result, part in zip(fold.outputs, results, fields(parts), strict=True):
                    _to_rows(b, module, storage, at, ref, result, part, record)
                with b.loop(record * storage.slots, record) as lane:
                    absorb(Address(b.assign("add", parts, lane)))
            b.emit(Assign(count, "and", count, storage.slots - 1))
        with _groups(b, count, fold.most, pointers, strides) as size:
            b.call(routine(fold.group, storage), *fields(parts), *pointers, size)
            absorb(parts)
        with b.block() as empty:
            zeros = room["zeros"] = b.buffer(max(strides))
            clear(b, zeros, max(strides))
            b.call(routine(fold.group, storage), *fields(total), *[zeros] * len(pointers), 1)
        b.emit(Branch(started, "==", 0, empty[0], likelihood=0))
        for ref, source, size_ in zip(fold.outputs, fields(total), sizes, strict=True):
            copy(b, at.address(ref), source, size_)
    return FoldRoom(sliced, {name: address.offset for name, address in room.items()})


@contextmanager
def _groups(
    b: Builder, count: Scalar, most: int, pointers: Sequence[Scalar], strides: Sequence[int]
) -> Iterator[Scalar]:
    """Runs the body on each group with its size, and moves the pointers past it."""
    with b.loop(count, most) as done:
        size = b.assign("sub", count, done)
        b.emit(Branch(size, ">=", most, (Assign(size, "copy", most),)))
        yield size
        for pointer, stride in zip(pointers, strides, strict=True):
            b.emit(Assign(pointer, "add", pointer, b.assign("mul", size, stride)))


def _to_rows(
    b: Builder,
    module: Module,
    rows: Storage,
    at: Variables,
    ref: Ref,
    sliced: Address,
    first: Address,
    stride: int,
) -> None:
    if at[ref].kind == "element":
        b.call(
            to_rows_routine(module.over(at[ref].field), at.storage(ref)),
            first,
            sliced,
            stride,
            at.coefficients(ref),
        )
        return
    # Flags and integers are sliced either way, so each lane's goes to all the lanes.
    for offset in range(0, at.size(ref), b.vector_bytes):
        vector = b.load(sliced.plus(offset), FLAG) if at[ref].kind == "flag" else b.load(sliced.plus(offset))
        for lane in range(rows.slots):
            b.store(first.plus(lane * stride + offset), b.shuffle((lane,) * rows.slots, vector))
