"""Takes straight-line code on whole words one result at a time.

Each reduction ends in a sign, and each sign doubles the cases of a proof. So an element that the code stores
on its way is proved by itself, and is then one more input to the rest. Which words make an element is a
guess: words that are not shown to be one stay as they were.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..errors import NotProved
from .kernels import Trial
from .memory import Pointer
from .numbers import deciders, product_depths
from .terms import Term, Terms

# Other stores, such as spills, that may come between those of one element.
_BETWEEN = 8
# With more signs than this, or with products of products, one proof of the whole is hopeless.
_FEW_SIGNS = 2


def name_stored_elements(trial: Trial) -> None:
    """Once the trial has run. Its outputs are then in terms of those elements."""
    terms, layout = trial.terms, trial.outputs[0].layout
    count = len(layout.shape.positions)
    if len(layout.places) > 1 or count < 2 or layout.shape.positions != tuple(range(0, 64 * count, 64)):
        return
    results = [
        (output.region.words, at, word)
        for output in trial.outputs
        for at, word in output.region.words.items()
        if isinstance(word, int)
    ]
    roots = [word for _, _, word in results]
    depth = max(product_depths(terms, terms.cone(roots)).values(), default=0)
    if depth < 2 and len(deciders(terms, roots)) <= _FEW_SIGNS:
        return
    names: dict[Term, Term] = {}
    # In the order in which they were computed, so that each one's operands have their names.
    for words in sorted(set(_runs(trial.stored, count)), key=max):
        limbs = _renamed(terms, words, names)
        if all(deciders(terms, [limb]) for limb in limbs):
            with suppress(NotProved):
                names.update(zip(words, trial.prover.named(limbs, layout.shape), strict=True))
    for (region, at, _), word in zip(results, _renamed(terms, roots, names), strict=True):
        region[at] = word


def _runs(stored: Sequence[tuple[Pointer, Term]], count: int) -> Iterator[tuple[Term, ...]]:
    """Words that were stored side by side, from the lowest up, at about one time."""
    taken: set[int] = set()
    for start, (first, _) in enumerate(stored):
        run: list[int] = []
        for at in range(start, min(start + count + _BETWEEN, len(stored))):
            if at not in taken and len(run) < count and stored[at][0] == first.plus(8 * len(run)):
                run.append(at)
        if len(run) == count and run[0] == start:
            taken.update(run)
            yield tuple(stored[at][1] for at in run)


def _renamed(terms: Terms, roots: Sequence[Term], names: dict[Term, Term]) -> list[Term]:
    found = dict(names)
    for term in terms.cone(roots, names):
        operation, operands, number = terms.nodes[term]
        terms.origin = terms.origins[term]
        found[term] = terms.intern((operation, tuple(found[operand] for operand in operands), number))
    return [found[root] for root in roots]
