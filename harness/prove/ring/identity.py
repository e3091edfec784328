"""Compares bilinear forms with a ring's product: exactly, in the coefficient of every f[i] g[j]."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ....gen.spec.model import Ring
from .values import BOTH, PAIR_SHIFT, Atom, F, Form, G


def first_difference(ring: Ring, atoms: Sequence[Atom], results: Sequence[Form]) -> str | None:
    """Says where a result is not its coefficient of the product modulo q, if anywhere."""
    n, q = ring.degree, ring.q
    # Each result becomes an atom, so that one substitution serves all.
    everything = [*atoms, *(Atom(0, BOTH, 1, form) for form in results)]
    sources, pairs = _substituted(everything, q)
    f_rows, g_rows = (_linear(everything, sources, side, n) for side in (F, G))
    powers = _powers(ring)
    for k, leaves in enumerate(sources[len(atoms) :]):
        parts = [(*pairs[leaf][:2], pairs[leaf][2] * c % q) for leaf, c in leaves.items()]
        left, right, factors = np.concatenate(parts, axis=1) if parts else np.zeros((3, 0), dtype=np.int64)
        used, rows = np.unique(left, return_inverse=True)
        by_g = csr_array((factors, (rows, right)), shape=(len(used), len(everything))) @ g_rows
        by_g.data %= q
        difference = (f_rows[used].T @ by_g - _expected(powers[:, k], n)).tocoo()
        if len(wrong := np.flatnonzero(difference.data % q)):
            return (
                f"h[{k}] has a wrong multiple of f[{difference.row[wrong[0]]}] g[{difference.col[wrong[0]]}]"
            )
    return None


def _substituted(atoms: Sequence[Atom], q: int) -> tuple[list[Form], dict[int, Any]]:
    """Each atom modulo q as a sum of leaves, and the products of two atoms that each bilinear leaf sums.

    A leaf is an input, or that part of an atom's form which consists of products.
    """
    sources: list[Form] = []
    pairs = {}
    for number, atom in enumerate(atoms):
        total: Form = {number: 1} if atom.form is None else {}
        products = []
        for key, c in (atom.form or {}).items():
            c = c * atom.factor % q
            if key >> PAIR_SHIFT:
                products.append((*divmod(key, 1 << PAIR_SHIFT), c))
                continue
            for leaf, d in sources[key].items():
                total[leaf] = (total.get(leaf, 0) + c * d) % q
        if products:
            pairs[number], total[number] = np.array(products, dtype=np.int64).T, 1
        sources.append({leaf: c for leaf, c in total.items() if c})
    return sources, pairs


def _linear(atoms: Sequence[Atom], sources: Sequence[Form], side: int, n: int) -> Any:
    """A row for each atom that is linear in one operand, with a column for each of its coefficients."""
    entries = [
        (number, atoms[leaf].factor, c)
        for number, leaves in enumerate(sources)
        if atoms[number].side == side
        for leaf, c in leaves.items()
    ]
    rows, columns, factors = np.array(entries, dtype=np.int64).T
    return csr_array((factors, (rows, columns)), shape=(len(atoms), n))


def _powers(ring: Ring) -> Any:
    """Row d is x^d in the ring."""
    powers = np.eye(2 * ring.degree - 1, ring.degree, dtype=np.int64)
    for d in range(ring.degree, len(powers)):
        powers[d] = sum(c * powers[d - ring.degree + e] for e, c in ring.tail) % ring.q
    return powers


def _expected(of_power: Any, n: int) -> Any:
    """Entry (i, j) is what x^(i + j) gives."""
    degrees = np.flatnonzero(of_power)
    i, d = (grid.ravel() for grid in np.meshgrid(np.arange(n), degrees))
    inside = (d >= i) & (d - i < n)
    return csr_array((of_power[d[inside]], (i[inside], (d - i)[inside])), shape=(n, n))
