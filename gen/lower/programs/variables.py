"""Where a program's variables lie, and plain moves between them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext

from ...limb.builder import Builder
from ...limb.ir import Address, Operand, Scalar, Table
from ...program.ir import Program, Public, PublicSum, Ref, Variable
from ...spec.model import Spec
from ...unit.storage import Storage
from ..elements import FLAG
from .integers import limb_bounds

_MAX_UNROLLED_VECTORS = 4


def entry_bytes(spec: Spec, storage: Storage, variable: Variable) -> int:
    """Of one entry of an array, or of one item of a buffer for all the instances."""
    lanes = storage.rep.target.lanes
    if variable.kind == "element":
        field = spec.fields[variable.field]
        return storage.over(field).bytes_of(field.size)
    if variable.kind == "buffer":
        return variable.size * lanes // storage.slots
    return 8 * lanes * (len(limb_bounds(variable)) if variable.kind == "integer" else 1)


def parameter(name: str, variable: Variable) -> Scalar:
    """A program's own names may hold any character, and C takes these as they are."""
    spelled = "".join(c if c.isalnum() and c.isascii() else f"_{ord(c):x}" for c in name)
    return Scalar(f"v_{spelled}", pointer=variable.kind != "public")


class Variables:
    """`local` has the frame's room for each variable that is neither public nor a parameter."""

    def __init__(
        self, b: Builder, spec: Spec, storage: Storage, program: Program, local: Mapping[str, Address]
    ) -> None:
        self._b, self._spec, self._storage, self._local = b, spec, storage, local
        self._variables = program.variables

    def __getitem__(self, ref: Ref) -> Variable:
        return self._variables[ref.name]

    def size(self, ref: Ref) -> int:
        return entry_bytes(self._spec, self._storage, self[ref])

    def coefficients(self, ref: Ref) -> int:
        return self._spec.fields[self[ref].field].size

    def storage(self, element: Ref) -> Storage:
        return self._storage.over(self._spec.fields[self[element].field])

    def lane_stride(self, buffer: Ref) -> int:
        """Where one instance has all the lanes, they read the same bytes."""
        return 0 if self._storage.across else self[buffer].size

    def scalar(self, name: str) -> Scalar:
        return parameter(name, self._variables[name])

    def address(self, ref: Ref) -> Address:
        start = self._local.get(ref.name) or Address(self.scalar(ref.name))
        index = self.public(ref.index or 0)
        if isinstance(index, int):
            return start.plus(index * self.size(ref))
        return Address(self._b.assign("add", start, self._b.assign("mul", index, self.size(ref))))

    def argument(self, argument: Ref | Public) -> Operand:
        if not isinstance(argument, Ref):
            return self.public(argument)
        return self.scalar(argument.name) if self[argument].kind == "public" else self.address(argument)

    def public(self, value: Public) -> Scalar | int:
        b = self._b
        if isinstance(value, int):
            return value
        if isinstance(value, str):
            return self.scalar(value)
        if isinstance(value, PublicSum):
            left, right = self.public(value.left), self.public(value.right)
            if isinstance(left, int) and isinstance(right, int):
                return left + value.sign * right
            return b.assign("add" if value.sign > 0 else "sub", left, right)
        index = self.public(value.index)
        if isinstance(index, int):
            return value.table[index]
        table = Table("digits", tuple(entry % (1 << 64) for entry in value.table))
        return b.assign("load", Address(table, 0, b.assign("mul", index, 8)))


def _together(b: Builder) -> int:
    """How many vectors are read before any is written."""
    return 2 if b.target.moves_pairs else 1


@contextmanager
def _columns(b: Builder, size: int) -> Iterator[tuple[Scalar | None, range]]:
    """An index, and the offsets from it to cover on each turn."""
    vectors, most = size // b.vector_bytes, _MAX_UNROLLED_VECTORS * _together(b)
    step = b.vector_bytes * max(n for n in range(1, most + 1) if vectors % n == 0)
    step = size if vectors <= 2 * most else step
    with b.loop(size, step) if step < size else nullcontext() as index:
        yield index, range(0, step, b.vector_bytes)


def copy(b: Builder, target: Address, source: Address, size: int) -> None:
    together = _together(b)
    with _columns(b, size) as (index, offsets):
        for start in range(0, len(offsets), together):
            values = {at: b.load(source.plus(at).indexed(index)) for at in offsets[start : start + together]}
            for offset, value in values.items():
                b.store(target.plus(offset).indexed(index), value)


def select(b: Builder, target: Address, flag: Address, if_set: Address, if_clear: Address, size: int) -> None:
    together = _together(b)
    with _columns(b, size) as (index, offsets):
        choose = b.chooser(b.load(flag, FLAG))
        for start in range(0, len(offsets), together):
            chosen = {
                offset: choose(*(b.load(s.plus(offset).indexed(index)) for s in (if_set, if_clear)))
                for offset in offsets[start : start + together]
            }
            for offset, value in chosen.items():
                b.store(target.plus(offset).indexed(index), value)
