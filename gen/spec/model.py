"""A spec with its libraries merged in and every name resolved."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from ..program.ir import Program
from .instruction import CustomInstruction
from .procedures.model import Export, Procedure
from .syntax import Body, Expr

# The prime field that every spec has. Its modulus is `p`.
BASE = "fp"

ArrayForm = Literal["plain", "mont"]
# What a kernel's parameter may hold in place of an element: that of two elements, as integers.
Unreduced = Literal["product", "sum"]
AnswerKind = Literal["program", "formula", "polynomial", "ring", "procedure"]


@dataclass(frozen=True)
class Field:
    """A prime field, or `over`[x] / (x^degree + modulus[degree-1] x^(degree-1) + ... + modulus[0]).

    An element is `size` base-field coefficients: those of x^0 first, then those of x^1, and so on.
    The entries of `modulus` are elements of `over` in that form. `base` is the prime field at the bottom,
    which has `prime` elements.

    A *record* has `parts`, the names of its coefficients, and is no field: it can be summed and scaled but
    has no product, and nothing else stands for one. Its modulus is all zeros.
    """

    name: str
    base: str
    prime: int
    over: str | None
    degree: int
    size: int
    modulus: tuple[tuple[int, ...], ...]
    parts: tuple[str, ...] = ()

    @property
    def coefficient_bytes(self) -> int:
        """In the encodings `big` and `little`."""
        return -(-self.prime.bit_length() // 8)

    @property
    def coefficient_words(self) -> int:
        """Of 64 bits, in canonical or Montgomery form."""
        return -(-self.prime.bit_length() // 64)

    @property
    def element_bytes(self) -> int:
        return self.size * self.coefficient_bytes

    @property
    def element_words(self) -> int:
        return self.size * self.coefficient_words


@dataclass(frozen=True)
class Layout:
    """`instances` copies of a formula, `slots` products of each side by side, each over `spread` lanes."""

    name: str
    instances: int
    slots: int
    spread: int

    @property
    def lanes(self) -> int:
        return self.instances * self.slots * self.spread


@dataclass(frozen=True)
class Assumptions:
    """What qualifies a meaning. `given` adds variables to the inputs, and `definitions` fixes some of both.

    The meaning holds where each of `relations` is zero and nothing divides by zero. The outputs in a key
    of `scales` match it up to one common factor, from the field that the key maps to.
    """

    given: Mapping[str, str]
    definitions: Mapping[str, Expr]
    relations: tuple[Expr, ...]
    scales: Mapping[tuple[str, ...], str]


@dataclass(frozen=True)
class Formula:
    """`inputs` and `outputs` map names to fields, in the order of the C arguments.

    A result may lie in a subfield of its output. The formula is exported as one lane kernel for each
    of `layouts` that fits a target, and as one array function for each of `arrays`. `pins` gives the
    statements that assign some names, or return some outputs, rounds of their own in that layout.

    A lane kernel takes its `raw` parameters as canonical words of the lane type's own number, whatever the
    scale of that is. So they convert without a multiplication, and a linear map comes out right.
    """

    name: str
    file: str
    doc: str
    inputs: Mapping[str, str]
    outputs: Mapping[str, str]
    body: Body
    equals: tuple[Expr, ...] | None
    layouts: tuple[Layout, ...]
    arrays: tuple[ArrayForm, ...]
    assumptions: Assumptions | None = None
    pins: Mapping[tuple[str, ...], Layout] = field(default_factory=dict)
    unreduced: Mapping[str, Unreduced] = field(default_factory=dict)
    raw: frozenset[str] = frozenset()
    divides: bool = field(default=False, repr=False)  # in its body, or in a formula that it calls

    @property
    def first_field(self) -> str:
        """All its fields are built over the same prime field as this one."""
        return next(iter(self.outputs.values()))


@dataclass(frozen=True)
class Split:
    """Each operand is cut in `ways` pieces. Only Toom has `points`, in which None is infinity."""

    method: Literal["toom", "karatsuba"]
    ways: int
    points: tuple[int | None, ...] = ()


@dataclass(frozen=True)
class Ring:
    """(Z/q)[x] where x^degree is the sum of c x^e for (e, c) in `tail`.

    An operand is `padded` with zeros, and `splits` cut it down to blocks for the schoolbook product.
    """

    q: int
    degree: int
    tail: tuple[tuple[int, int], ...]
    splits: tuple[Split, ...]
    block: int
    padded: int

    @property
    def half(self) -> int:
        return self.q // 2


@dataclass(frozen=True)
class KeyPart:
    """The little-endian number in `size` bytes of the key, from byte `at` on, under a mask."""

    at: int
    size: int
    mask: int


@dataclass(frozen=True)
class Polynomial:
    """A message's tag is (m_1 r^n + ... + m_n r mod p) + addend, modulo 2^(8 `tag_bytes`).

    r is the `point`. m_i is block i followed by the byte `padding`, as a little-endian number. Only the last
    block may be short.
    """

    block_bytes: int
    padding: int
    key_bytes: int
    point: KeyPart
    addend: KeyPart | None
    tag_bytes: int


@dataclass(frozen=True)
class Answer:
    """A known answer of the program, formula or operation `name`. `count` is that of its lists' items.

    Buffers are as they lie in little-endian memory, and a formula's elements as `encode` writes them.
    """

    kind: AnswerKind
    name: str
    title: str
    file: str
    key: str
    inputs: Mapping[str, bytes]
    outputs: Mapping[str, bytes]
    returned: int | None
    count: int | None
    counts: Mapping[str, int] = field(default_factory=dict)  # a procedure's


@dataclass(frozen=True)
class Spec:
    """`radices` has a key for each target to generate, and None where the radix is ours to choose.
    `extensions` has the custom instructions of those targets that have any.

    `base` is the prime field in view, which `prime` and `words` describe. Whatever works on one formula or
    one field first takes the spec `over` it.

    `resolved` is a spec file that needs no library and reads back as this spec.
    """

    name: str
    file: str
    license: str
    base: str
    fields: Mapping[str, Field]
    formulas: Mapping[str, Formula]
    radices: Mapping[str, float | None]
    resolved: str
    programs: Mapping[str, Program] = field(default_factory=dict)
    methods: Mapping[str, str] = field(default_factory=dict)  # of multiplying limbs, where a target pins one
    extensions: Mapping[str, tuple[CustomInstruction, ...]] = field(default_factory=dict)
    rings: Mapping[str, Ring] = field(default_factory=dict)
    polynomial: Polynomial | None = None
    narrow: bool = False  # whether ifma has the layouts of four lanes too, on 256-bit vectors
    answers: tuple[Answer, ...] = ()
    procedures: Mapping[str, Procedure] = field(default_factory=dict)
    internal: frozenset[str] = frozenset()  # the functions that only procedures call, which the header omits
    notices: tuple[str, ...] = field(default=(), compare=False)  # of oddities that have one reading

    def over(self, field_name: str) -> "Spec":
        """The same spec, with the prime field beneath this one in view."""
        base = self.fields[field_name].base
        return self if base == self.base else replace(self, base=base)

    @property
    def bases(self) -> list[str]:
        """The prime fields, fp first."""
        return [BASE, *(name for name, shape in self.fields.items() if shape.over is None and name != BASE)]

    @property
    def prime(self) -> int:
        return self.fields[self.base].prime

    @property
    def base_formulas(self) -> list[Formula]:
        """Those over the prime field in view."""
        return [f for f in self.formulas.values() if self.fields[f.first_field].base == self.base]

    def pinned_radix(self, target: str) -> float | None:
        """What a spec pins is meant for p, and need not suit another prime."""
        return self.radices[target] if self.base == BASE else None

    def pinned_method(self, target: str) -> str | None:
        return self.methods.get(target) if self.base == BASE else None

    @property
    def ring(self) -> Ring | None:
        """Any of `rings`, which has one for each target. They differ only in their decomposition."""
        return next(iter(self.rings.values()), None)

    @property
    def program_exports(self) -> dict[str, Program]:
        return {name: program for program in self.programs.values() for name in program.exports}

    @property
    def vectors_only(self) -> frozenset[str]:
        """Internal batches that no procedure calls on a target with one lane, which thus lacks them."""
        roles = [role for procedure in self.procedures.values() for role in procedure.roles.values()]
        padded = self.internal & {role.operation for role in roles if role.padded}
        return padded - {role.operation for role in roles if not role.padded}

    @property
    def procedure_exports(self) -> dict[str, Export]:
        return {export.name: export for procedure in self.procedures.values() for export in procedure.exports}

    @property
    def id(self) -> str:
        return self.name.replace("-", "_")

    @property
    def words(self) -> int:
        """64-bit words in a canonical base-field element."""
        return self.fields[self.base].coefficient_words
