"""Proves a function on field elements: lays out symbolic inputs, runs it, and makes claims of its outputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..cases.elements import signature_of
from ..errors import Mismatch, NotProved
from ..manifest import Function
from ..storage import Storage
from .claims import Claim, Leaf, Prover, Shape
from .code import Code
from .execute import Execution, Pointer, Region, Word
from .expected import polynomials
from .inversion import summaries
from .numbers import Unmodelled
from .subject import Subject
from .terms import Term, Terms

# `places[instance][coefficient][copy]` lists the cell that holds each limb.
_Places = Sequence[Sequence[Sequence[Sequence[int]]]]


@dataclass(frozen=True)
class _Layout:
    """A buffer of `cells`, each of `shape.bits` bits."""

    shape: Shape
    places: _Places
    cells: int

    @property
    def size(self) -> int:
        return self.cells * self.shape.bits // 8


def prove_function(subject: Subject, function: Function, lengths: Sequence[int]) -> None:
    """Raises NotProved unless it keeps its contract. An array function is proved for each of `lengths`."""
    code, spec = subject.code, subject.spec
    conversion = function.kind in ("pack", "unpack")
    signature = signature_of(spec, function, conversion=conversion)
    inputs, outputs = dict(signature.inputs), dict(signature.outputs)
    counts = {len(parameter.type.places) for parameter in function.parameters if parameter.type}
    numbers = [parameter.role for parameter in function.parameters].count("count")
    if (len(counts), numbers) != ((0, 1) if function.kind == "array" else (1, 0)):
        raise Mismatch("needs either one count, or lane types with equally many instances")
    formula = None if conversion else spec.formulas[function.formula or ""]
    expected, denominators = polynomials(spec, formula, [storage.size for storage in inputs.values()])
    shapes = [_shape(storage) for storage in inputs.values() for _ in range(storage.size)]
    prover = Prover(spec.prime, shapes, expected, denominators)
    for count in counts or lengths:
        regions = _regions(prover, inputs, outputs, count)
        arguments = [
            Pointer(regions[p.name], 0) if p.name in regions else prover.terms.constant(count)
            for p in function.parameters
        ]
        Execution(code, prover.terms, function.stack or 0, summaries(subject, prover)).call(
            function.symbol, arguments
        )
        for number, (name, storage) in enumerate(outputs.items()):
            _prove_output(code, prover, regions[name], _layout(storage, count), number)


def _shape(storage: Storage) -> Shape:
    if lanes := storage.lane_type:
        bits = 8 * lanes.word_bytes
        signed = any(low < 0 for low, _ in lanes.limb_bounds)
        if any(low < -1 << bits - 1 or high >> bits - signed > 0 for low, high in lanes.limb_bounds):
            raise Mismatch("a limb's bounds do not fit its word")
        if storage.contract.reach[1] - storage.contract.reach[0] < storage.prime - 1:
            raise Mismatch("a lane type's bounds cannot hold every element")
        return Shape(bits, signed, lanes.positions, lanes.limb_bounds, lanes.value_bounds, lanes.scale_bits)
    lower, most = storage.contract.radix // 64 - 1, storage.prime - 1
    bounds = (*[(0, (1 << 64) - 1)] * lower, (0, most >> 64 * lower))
    return Shape(64, False, tuple(range(0, 64 * len(bounds), 64)), bounds, (0, most), storage.scale_bits)


def _layout(storage: Storage, count: int) -> _Layout:
    shape = _shape(storage)
    if storage.lane_type:
        if storage.length(count) % 8:
            raise NotProved("only whole words of memory are modelled")
        return _Layout(shape, storage.lane_type.places, storage.lane_type.words)
    words = len(shape.limb_bounds)
    starts = [[words * (i * storage.size + c) for c in range(storage.size)] for i in range(count)]
    places = [[[range(start, start + words)] for start in instance] for instance in starts]
    return _Layout(shape, places, count * storage.size * words)


def _regions(
    prover: Prover, inputs: dict[str, Storage], outputs: dict[str, Storage], count: int
) -> dict[str, Region]:
    regions = {name: Region(name, range(_layout(s, count).size), True) for name, s in outputs.items()}
    first = 0
    for name, storage in inputs.items():
        layout = _layout(storage, count)
        cells = [prover.terms.zero] * layout.cells
        for instance, coefficient, copies in _coefficients(layout):
            for copy in copies:
                for limb, cell in enumerate(copy):
                    cells[cell] = prover.input(Leaf(instance, first + coefficient, limb))
        if layout.shape.bits == 32:
            cells = [prover.terms.binary("join", *cells[i : i + 2]) for i in range(0, len(cells), 2)]
        aliases = [regions[output] for output in outputs if outputs[output] == storage]
        words: dict[int, Word] = {8 * i: cell for i, cell in enumerate(cells)}
        regions[name] = Region(name, range(layout.size), False, words, aliases=aliases)
        first += storage.size
    return regions


def _coefficients(layout: _Layout) -> Iterator[tuple[int, int, Sequence[Sequence[int]]]]:
    for instance, element in enumerate(layout.places):
        for coefficient, copies in enumerate(element):
            yield instance, coefficient, copies


def _cells(terms: Terms, region: Region, layout: _Layout) -> list[Term]:
    cells = []
    for offset in range(0, layout.size, 8):
        word = region.words.get(offset)
        if not isinstance(word, int):
            raise NotProved(f"it leaves no result at byte {offset} of {region.name}")
        cells += [word] if layout.shape.bits == 64 else [terms.half(word, 0), terms.half(word, 1)]
    return cells


def _prove_output(code: Code, prover: Prover, region: Region, layout: _Layout, number: int) -> None:
    cells, shape = _cells(prover.terms, region, layout), layout.shape
    padding = set(range(layout.cells))
    claims: list[tuple[str, int, Claim, int | None]] = []
    for instance, coefficient, copies in _coefficients(layout):
        padding.difference_update(*copies)
        claim = Claim(
            shape, tuple(tuple(cells[cell] for cell in copy) for copy in copies), (number, coefficient)
        )
        claims.append((f"coefficient {coefficient} in lane {instance}", copies[0][-1], claim, instance))
    zero = Shape(shape.bits, True, (0,), ((0, 0),), (0, 0), 0)
    claims += [(f"unused word {i}", i, Claim(zero, ((cells[i],),), None), None) for i in sorted(padding)]
    for what, cell, claim, owner in claims:
        try:
            prover.prove(claim, owner)
        except Unmodelled as reason:
            raise NotProved(f"{reason}: {code.describe(reason.address)}") from None
        except NotProved as reason:
            blame = f"stored by {code.describe(region.writers[cell * shape.bits // 64 * 8])}"
            if prover.overflows:
                blame = f"the operand of {code.describe(prover.overflows[0])} may have overflowed"
            raise NotProved(f"{region.name}, {what}: {reason}; {blame}") from None
