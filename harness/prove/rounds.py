"""Proves a kernel that calls shared rounds. Each round is proved once, limb by limb, and then stands for its
contract. Between the calls there are only sums, so the kernel is followed element by element."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ...gen.spec.model import Formula
from ..errors import NotProved
from . import inversion
from .algebra import Algebra, Polynomial, results
from .claims import Leaf, Shape
from .combinations import Bounds, Reader, Stored, Sum, bounds_within, product_bounds
from .contracts import Combination, Round
from .execute import Execution, Summary
from .integers import Columns
from .kernels import Buffer, Trial
from .layouts import Layout, Output
from .memory import Pointer
from .subject import Subject
from .terms import Term, Terms
from .tidied import Tidied
from .wrapping import Integers, prove_combination


@dataclass(frozen=True)
class _Proved:
    """A product that wraps has `columns`, in its operands' limbs or in those that it has `tidied`."""

    stack: int
    columns: Columns | None = None
    tidied: tuple[Tidied | None, ...] = (None, None)


def _meaning(algebra: Algebra, operation: str, operands: Sequence[Polynomial]) -> Polynomial:
    first, *others = operands
    match operation:
        case "product":
            return first * others[0]
        case "square":
            return first * first
        case "difference":
            return first - others[0]
        case "inverse":
            return algebra.inverse(sum(others, first))
    return sum(others, first)


def prove_round(subject: Subject, address: int, contract: Round) -> _Proved:
    result, *operands = contract.layouts
    buffers = [Buffer("r", result, True), *(Buffer("ab"[i], layout) for i, layout in enumerate(operands))]
    trial = Trial(subject, buffers, contract.in_place)
    trial.prover.expect([[_meaning(trial.prover.algebra, contract.operation, trial.prover.variables)]])
    stack = trial.run(address, inversion.summaries(subject, trial.prover))
    if not contract.wraps:
        trial.prove_output(0, contract.exact)
        return _Proved(stack)
    (output,) = trial.outputs
    trial.prove_padding(output)
    recipes = subject.once("recipes", Terms)
    variables = (0, len(operands) - 1)
    found = {
        trial.prover.columns(output.limbs(copy), instance, result.shape, variables, contract.opaque, recipes)
        for instance, _, copies in result.numbers()
        for copy in copies
    }
    columns, tidied = found.pop()
    if found or any({(j, i, c) for i, j, c in column} != {*column} for column in columns):
        raise NotProved("its columns differ between lanes, or are not symmetric")
    return _Proved(stack, subject.once(columns, lambda: columns), tidied)


class Staged:
    """Follows one trial. It has `started` once a round has been called."""

    def __init__(self, trial: Trial) -> None:
        self._trial, self._subject, self._terms = trial, trial.subject, trial.terms
        self._algebra, self._reader = Algebra(trial.subject.spec.prime), Reader(trial.terms)
        self._instances = len(trial.outputs[0].layout.places)
        self._constants: dict[tuple[tuple[int, ...], tuple[int, ...]], Stored] = {}
        self._wholes: dict[Hashable, Stored] = {}
        self._inputs: list[list[Polynomial]] = []
        self._integers = Integers(self._algebra)
        self.started = False

    def summaries(self, only_in_place: bool) -> dict[int, Summary]:
        rounds = ((at, c) for at, c in self._subject.contracts.items() if isinstance(c, Round))
        combinations = ((at, c) for at, c in self._subject.contracts.items() if isinstance(c, Combination))
        found: dict[int, Summary] = {at: partial(self._combine, at, c) for at, c in combinations}
        return found | {at: partial(self._call, at, c) for at, c in rounds if c.in_place or not only_in_place}

    def prove(self, formula: Formula | None) -> None:
        """Of the outputs, once the trial has run. With no formula, they are the inputs."""
        trial, algebra = self._trial, self._algebra
        expected = results(self._subject.spec, algebra, formula, self._inputs) if formula else self._inputs
        for output, element in zip(trial.outputs, expected, strict=True):
            trial.prove_padding(output)
            for coefficient, value in enumerate(element):
                try:
                    total = self._read(output, coefficient, range(self._instances))
                    bounds_within(total, output.layout.shape)
                    if not algebra.equal(self._element(total, output.layout.shape), value):
                        raise NotProved("it may differ from the formula modulo p")
                except NotProved as reason:
                    at = output.layout.places[0][coefficient][0][-1]
                    raise trial.blamed(output, at, f"coefficient {coefficient}: {reason}") from None

    def _start(self) -> None:
        self.started, variable = True, 0
        for layout in self._trial.inputs:
            self._inputs.append([self._algebra.variable() for _ in range(layout.coefficients)])
            for value in self._inputs[-1]:
                stored = self._stored(layout.shape, value)
                for instance in range(self._instances):
                    leaves = (Leaf(instance, variable, limb) for limb in range(len(stored.positions)))
                    self._reader.declare(stored, instance, map(self._trial.prover.input, leaves))
                variable += 1

    def _call(self, address: int, contract: Round, execution: Execution) -> None:
        subject, (result, *layouts) = self._subject, contract.layouts
        proved = subject.callee(address, "round", partial(prove_round, subject, address, contract))
        if not self.started:
            self._start()
        execution.memory.claim(proved.stack)
        target, *sources = _pointers(execution, contract)
        operands = [self._loaded(execution, *pair) for pair in zip(sources, layouts, strict=True)]
        cells = dict.fromkeys(result.padding, self._terms.zero)
        count = len(result.places)
        if self._instances not in (1, count):
            raise NotProved("a round has not one element for each instance")
        # Either one instance has several elements in the round, or the instances have one each.
        for elements in [[slot] for slot in range(count)] if self._instances == 1 else [range(count)]:
            stored = self._result(contract, proved, operands, elements)
            for instance, element in enumerate(elements):
                limbs = [self._terms.undefined() for _ in stored.positions]
                self._reader.declare(stored, instance, limbs)
                cells |= {
                    at: limb for c in result.places[element][0] for at, limb in zip(c, limbs, strict=True)
                }
        words = [cells[at] for at in range(0, result.size, result.shape.bits // 8)]
        if result.shape.bits == 32:
            words = [self._terms.binary("join", *words[i : i + 2]) for i in range(0, len(words), 2)]
        _store(execution, contract, target, sources, words)

    def _combine(self, address: int, contract: Combination, execution: Execution) -> None:
        subject, (result, *layouts) = self._subject, contract.layouts
        stack = subject.callee(address, "round", partial(prove_combination, subject, address, contract))
        if not self.started:
            self._start()
        if self._instances != 1:
            raise NotProved("a round has not one element for each instance")
        execution.memory.claim(stack)
        target, *sources = _pointers(execution, contract)
        try:
            operands = (self._loaded(execution, *pair) for pair in zip(sources, layouts, strict=True))
            stored = self._integers.result(contract, [self._read(x, 0, [0]) for x in operands])
        except NotProved as reason:
            raise NotProved(f"an operand of a round: {reason}") from None
        words = [self._terms.undefined() for _ in result.shape.positions]
        self._reader.declare(stored, 0, words)
        _store(execution, contract, target, sources, words)

    def _loaded(self, execution: Execution, pointer: Pointer, layout: Layout) -> Output:
        operand = Output(self._terms, "an operand", layout)
        operand.region.words.update(
            zip(range(0, layout.size, 8), execution.load(pointer, layout.size), strict=True)
        )
        if any(
            self._reader.read(operand.limbs([at]), 0, layout.shape.bits) != ((), (0,))
            for at in layout.padding
        ):
            raise NotProved("an operand's unused words may not be zero")
        return operand

    def _result(
        self, contract: Round, proved: _Proved, operands: Sequence[Output], elements: Sequence[int]
    ) -> Stored:
        shape, shapes = contract.layouts[0].shape, [operand.layout.shape for operand in operands]
        try:
            sums = [self._read(operand, 0, elements) for operand in operands]
            bounds = list(map(bounds_within, sums, shapes))
        except NotProved as reason:
            raise NotProved(f"an operand of a round: {reason}") from None
        values = list(map(self._element, sums, shapes))
        stored = self._stored(shape, _meaning(self._algebra, contract.operation, values))
        if not (contract.exact or proved.columns):
            return stored
        if contract.operation == "square":
            sums, shapes, bounds = sums * 2, shapes * 2, bounds * 2
        factors = []
        for total, operand, (limbs, value), opaque, tidied in zip(
            sums, shapes, bounds, contract.opaque, proved.tidied, strict=True
        ):
            if tidied:
                value = _meet(value, tidied.value_bounds) if tidied.exact else tidied.value_bounds
                limbs = list(replace(operand, limb_bounds=tidied.limb_bounds, value_bounds=value).tightened)
            if opaque or any(s.columns for s, _ in total):
                total = self._whole((frozenset(total), tidied and tidied.recipe), operand, limbs, value)
            factors.append((total, value))
        (left, a), (right, b) = factors
        value = product_bounds(a, b)
        return Stored(shape.positions, shape.limb_bounds, value, stored.value, (left, right), proved.columns)

    def _whole(self, key: Hashable, shape: Shape, limbs: Sequence[Bounds], value: Bounds) -> Sum:
        """One number, for bounds alone. Only the very same sum, tidied alike, gives the same one again."""
        made = Stored(shape.positions, limbs, value, self._algebra.zero)
        return ((self._wholes.setdefault(key, made), 1),)

    def _read(self, buffer: Output, coefficient: int, elements: Sequence[int]) -> Sum:
        """The one sum that each of these elements is, in its own instance."""
        shape = buffer.layout.shape
        found = {
            self._reader.read(buffer.limbs(copy), instance, shape.bits)
            for instance, element in enumerate(elements)
            for copy in buffer.layout.places[element][coefficient]
        }
        total, limbs = found.pop()
        if found:
            raise NotProved("its lanes or copies differ")
        if not any(limbs):
            return total
        if not total and not shape.is_signed:
            limbs = tuple(limb % (1 << shape.bits) for limb in limbs)
        value = sum(limb << at for limb, at in zip(limbs, shape.positions, strict=True))
        constant = Stored(shape.positions, [(x, x) for x in limbs], (value, value), self._algebra(value))
        return (*total, (self._constants.setdefault((shape.positions, limbs), constant), 1))

    def _stored(self, shape: Shape, element: Polynomial) -> Stored:
        value = element * pow(2, shape.scale_bits, self._algebra.prime)
        return Stored(shape.positions, shape.limb_bounds, shape.value_bounds, value)

    def _element(self, total: Sum, shape: Shape) -> Polynomial:
        unscale = pow(2, -shape.scale_bits, self._algebra.prime)
        return self._algebra.combination([(stored.value, c * unscale) for stored, c in total])


def _meet(a: Bounds, b: Bounds) -> Bounds:
    return max(a[0], b[0]), min(a[1], b[1])


def _store(
    execution: Execution,
    contract: Round | Combination,
    target: Pointer,
    sources: Sequence[Pointer],
    words: Sequence[Term],
) -> None:
    execution.store(target, words)
    for pointer, layout in zip(sources, contract.layouts[1:], strict=True):
        # The round may read after it writes, and this fails if the two may then be one buffer.
        if pointer.region.aliases and not _may_replace(contract, target, pointer, layout):
            execution.load(pointer, layout.size)


def _may_replace(contract: Round | Combination, target: Pointer, source: Pointer, layout: Layout) -> bool:
    """Whether the round is right even if the two regions are one."""
    distance = abs(source.offset - target.offset)
    in_place = isinstance(contract, Combination) or contract.in_place
    return in_place and contract.layouts[0].lies_like(layout) and (distance == 0 or distance >= layout.size)


def _pointers(execution: Execution, contract: Round | Combination) -> list[Pointer]:
    """The result is first, and apart from the operands that it may not replace."""
    layouts = contract.layouts
    pointers = [p for p in map(execution.argument, range(len(layouts))) if isinstance(p, Pointer)]
    if len(pointers) < len(layouts):
        raise NotProved("an address is not in a known buffer")
    target = pointers[0]
    for source, layout in zip(pointers[1:], layouts[1:], strict=True):
        overlaps = (
            source.region is target.region and -layout.size < source.offset - target.offset < layouts[0].size
        )
        if overlaps and not _may_replace(contract, target, source, layout):
            raise NotProved("a round's result overlaps an operand")
    return pointers
