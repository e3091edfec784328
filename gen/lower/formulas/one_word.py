"""Array functions of short formulas over a prime of one word.

Cutting such an element into limbs, and joining them again, costs more than its product. So here the caller's
word is multiplied as it is. In Montgomery form a product has a factor 2^64 too many, which is divided out as
late as possible. One set of lanes can take less time than a call, so a wide block takes several.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import chain, zip_longest
from typing import Any, Generic

from ...field.dag import Const, Dag, Input, Inverse, Product, Sum, operands, wide_nodes
from ...limb.builder import BoundsError, Builder
from ...limb.ir import Address, Function, Scalar, Value
from ...limb.modular.words import load_words, store_words
from ...limb.word.field import HALF, N, WordField
from ...limb.word.short import MAX_BITS, ShortField
from ...limb.word.sparse import SparseField
from ...spec.model import ArrayForm, Formula
from ...unit.module import Export, Module, formula_pointers
from .arrays import Wide, array_export

# The most items in a wide block.
BLOCK_ITEMS = 64
# Beyond this many nodes, straight-line code outgrows the registers and the micro-op cache.
_MAX_NODES = 128
# A wide block has the most items up to the first count of nodes, and a few sets of lanes up to the second.
_TINY_NODES, _PAIRED_NODES = 6, 64
_PAIRED_SETS = 8
# Of a tiny formula over a short prime, as many sets as sixteen registers hold.
_TINY_TOGETHER = 6
_REDUCED_TOGETHER = 4


def suits_one_word(module: Module, formula: Formula, dag: Dag, form: ArrayForm) -> bool:
    bits = dag.prime.bit_length()
    if bits > 64 or MAX_BITS < bits <= HALF or len(dag.nodes) > _MAX_NODES:
        return False
    wide = wide_nodes(dag.nodes)
    # The prover does not always follow these reductions into another product.
    nested = any(isinstance(node, Product) and wide.intersection(operands(node)) for node in dag.nodes)
    # Long words are summed as quickly in limbs.
    if nested or (bits > HALF and not wide) or any(isinstance(node, Inverse) for node in dag.nodes):
        return False
    try:
        _one_set(Builder(module.target), module, formula, dag, form, 0)
    except BoundsError:
        return False
    return True


def one_word_function(module: Module, name: str, formula: Formula, dag: Dag, form: ArrayForm) -> Export:
    lanes, is_tiny = module.target.lanes, len(dag.nodes) <= _TINY_NODES
    # One set of a longer formula over a short prime leaves half the registers free.
    paired = _is_short(dag) and not is_tiny and len(dag.nodes) <= _PAIRED_NODES
    together = 2 if paired else _TINY_TOGETHER if _is_short(dag) else 1

    def routine(title: str, items: int) -> str:
        def build() -> Function:
            b = Builder(module.target)
            sets = [partial(_one_set, b, module, formula, dag, form, at) for at in range(0, items, lanes)]
            _in_turns(b, sets, together)
            outputs, inputs = formula_pointers(formula)
            return b.finish(title, [*outputs.values(), *inputs.values()])

        summary = f"The formula {formula.name} on canonical words, {items} at a time."
        return module.subroutine(title, build, summary)

    items = BLOCK_ITEMS if is_tiny else _PAIRED_SETS * lanes if paired else lanes
    wide = Wide(routine(f"{name}_wide_block", items), items) if items > lanes > 1 else None
    return array_export(module, name, formula, routine(f"{name}_block", lanes), form, HALF, wide)


def _is_short(dag: Dag) -> bool:
    return dag.prime.bit_length() <= MAX_BITS


def _in_turns(b: Builder, parts: Sequence[Callable[[], object]], together: int) -> None:
    """Of so many independent parts at a time, emits a step of each in turn, which keeps more units busy."""
    for first in range(0, len(parts), together):
        blocks = []
        for part in parts[first : first + together]:
            with b.block() as steps:
                part()
            blocks += steps
        for step in chain.from_iterable(zip_longest(*blocks)):
            if step is not None:
                b.emit(step)


def _one_set(b: Builder, module: Module, formula: Formula, dag: Dag, form: ArrayForm, first: int) -> None:
    """On the items from `first` on."""
    outputs, inputs = formula_pointers(formula)

    def places(pointer: Scalar, size: int) -> list[Address]:
        return [Address(pointer, 8 * size * (first + lane)) for lane in range(b.target.lanes)]

    words: dict[Input, Value] = {}
    for name, field_name in formula.inputs.items():
        size = module.spec.fields[field_name].size
        loaded = load_words(b, places(inputs[name], size), size, blend=True)
        words |= {Input(name, i): word for i, word in enumerate(loaded)}
    field: WordField[Any] = (ShortField if _is_short(dag) else SparseField)(b, dag.prime)
    evaluation = _Evaluation(field, dag, words, form == "mont")
    if _is_short(dag) and b.target.lanes > 1:
        for nodes in dag.outputs.values():
            for node in nodes:
                evaluation.number(node)
            _in_turns(
                b, [partial(evaluation.canonical, node) for node in dict.fromkeys(nodes)], _REDUCED_TOGETHER
            )
    results = {name: list(map(evaluation.canonical, nodes)) for name, nodes in dag.outputs.items()}
    for name, result in results.items():
        store_words(b, places(outputs[name], len(result)), result)


class _Evaluation(Generic[N]):
    """Each node when it is first needed. A `raised` number has a factor 2^64 more than the caller's form."""

    def __init__(self, field: WordField[N], dag: Dag, words: dict[Input, Value], montgomery: bool) -> None:
        self._field, self._dag, self._words, self._montgomery = field, dag, words, montgomery
        self.number, self._factor = cache(self._make_number), cache(self._make_factor)
        self.canonical = cache(self._make_canonical)

    def _make_canonical(self, index: int) -> Value:
        return self._field.canonical(self._in_form(index))

    def _make_factor(self, index: int) -> N:
        return self._field.factor(self._in_form(index))

    def _in_form(self, index: int) -> N:
        x, raised = self.number(index)
        return self._field.over_word(x) if raised else x

    def _make_number(self, index: int) -> tuple[N, bool]:
        field = self._field
        match node := self._dag.nodes[index]:
            case Input():
                return field.of_word(self._words[node]), False
            case Const(value):
                return field.constant((value << 64 * self._montgomery) % self._dag.prime), False
            case Product(left, right):
                return field.multiply(self._factor(left), self._factor(right)), self._montgomery
            case Sum(terms):
                return self._sum(terms)
        return self._factor(*operands(node)), False

    def _sum(self, terms: Sequence[tuple[int, int]]) -> tuple[N, bool]:
        field = self._field
        numbers = [(c, *self.number(term)) for c, term in terms]
        raised = [(c, x) for c, x, is_raised in numbers if is_raised]
        others = [(c, x) for c, x, is_raised in numbers if not is_raised]
        if raised and others:
            raised.append((1, field.times_word(field.combine(others))))
        return field.combine(raised or others), bool(raised)
