"""Places reductions as late as they can go.

A product stays double width through every sum, and is reduced only where it feeds a product, an inverse
or an output. A sum whose terms are all reduced anyway is taken over the reduced terms, and needs no
reduction of its own. Nodes that reach no output are dropped.
"""

from collections import Counter

from .dag import MAX_WEIGHT, Dag, Inverse, Node, Pin, Product, Reduce, Sum, operands, wide_nodes


def defer_reductions(
    dag: Dag,
    max_narrow_weight: int = MAX_WEIGHT,
    reduce_outputs: bool = False,
    one_slot: bool = False,
    at_once: bool = False,
) -> Dag:
    """Sums of single-width values stay within `max_narrow_weight`, which is at least 4.

    With `reduce_outputs`, no output is left as a sum. `one_slot` says that nothing will share a round. With
    `at_once` nothing is deferred: a product counts as reduced, and only sums that are too heavy are.
    """
    live = _live(dag)
    wide = set() if at_once else wide_nodes(dag.nodes)
    outputs = {node for nodes in dag.outputs.values() for node in nodes}
    factors = {o for i in live if not isinstance(dag.nodes[i], Sum) for o in operands(dag.nodes[i])}
    reduced = {_unscaled(dag, node) for node in factors} | outputs
    while shared := _shared_terms(dag, live, wide, reduced):
        reduced |= shared
    out = _Builder(dag.prime, max_narrow_weight)
    narrow: dict[int, int] = {}
    double: dict[int, int] = {}
    for index in live:
        node, name = dag.nodes[index], dag.names[index]
        out.pin = dag.pins.get(index)
        match node:
            case Product(left, right):
                (narrow if at_once else double)[index] = out.add(Product(narrow[left], narrow[right]), name)
            case Inverse(operand):
                narrow[index] = out.add(Inverse(narrow[operand]), name)
            case Sum(terms):
                if index in wide:
                    mixed = [(c, double[t] if t in wide else narrow[t]) for c, t in terms]
                    double[index] = out.sum(mixed, name)
                # An output must be storable. Beside other reductions, one more gives that for least.
                rides = index in wide and index in outputs and not one_slot
                if all(t in narrow for _, t in terms) and not rides:
                    narrow[index] = out.sum([(c, narrow[t]) for c, t in terms], name)
            case _:
                narrow[index] = out.add(node, name)
        if index in reduced and index not in narrow:
            narrow[index] = out.reduce(double[index])
        if reduce_outputs and index in outputs:
            narrow[index] = out.reduce(narrow[index])
    return _pruned(out.finish({name: tuple(narrow[n] for n in nodes) for name, nodes in dag.outputs.items()}))


def _shared_terms(dag: Dag, live: list[int], wide: set[int], reduced: set[int]) -> set[int]:
    """Each is the only unreduced term of several sums, as y in x + y and x - y, so it is reduced instead."""
    narrow = set(live) - wide
    lacking: Counter[int] = Counter()
    for index in live:
        is_sum = isinstance(dag.nodes[index], Sum)
        missing = [term for term in operands(dag.nodes[index]) if term not in narrow]
        if index in reduced and len(missing) == 1:
            lacking.update(missing)
        if index in reduced or (is_sum and not missing):
            narrow.add(index)
    return {term for term, count in lacking.items() if count > 1}


def _unscaled(dag: Dag, index: int) -> int:
    node = dag.nodes[index]
    return node.terms[0][1] if isinstance(node, Sum) and len(node.terms) == 1 else index


def _live(dag: Dag) -> list[int]:
    live = {node for nodes in dag.outputs.values() for node in nodes}
    for index in reversed(range(len(dag.nodes))):
        if index in live:
            live.update(operands(dag.nodes[index]))
    return sorted(live)


def _pruned(dag: Dag) -> Dag:
    kept = _live(dag)
    moved = {old: new for new, old in enumerate(kept)}
    nodes: list[Node] = []
    names: list[str] = []
    taken: set[str] = set()
    for old in kept:
        node = dag.nodes[old]
        if isinstance(node, Sum):
            node = Sum(tuple((c, moved[term]) for c, term in node.terms))
        elif isinstance(node, Product | Reduce | Inverse):
            node = type(node)(*(moved[operand] for operand in operands(node)))
        name = dag.names[old]
        while name in taken:
            name += "'"
        taken.add(name)
        nodes.append(node)
        names.append(name)
    outputs = {name: tuple(moved[n] for n in indices) for name, indices in dag.outputs.items()}
    pins = {moved[old]: pin for old, pin in dag.pins.items() if old in moved}
    return Dag(dag.prime, tuple(nodes), tuple(names), outputs, pins)


class _Builder:
    """Adds nodes, and reduces or splits any sum that would pass the limit on its weight."""

    def __init__(self, prime: int, max_narrow_weight: int) -> None:
        self._prime = prime
        self._max_narrow_weight = max_narrow_weight
        self._nodes: list[Node] = []
        self._names: list[str] = []
        self.pin: Pin | None = None  # of the nodes being added
        self._pins: dict[int, Pin] = {}
        # Of the single-width and of the double-width part of each node.
        self._weights: list[tuple[int, int]] = []
        self._reductions: dict[int, int] = {}

    def finish(self, outputs: dict[str, tuple[int, ...]]) -> Dag:
        return Dag(self._prime, tuple(self._nodes), tuple(self._names), outputs, self._pins)

    def add(self, node: Node, name: str) -> int:
        if self.pin:
            self._pins[len(self._nodes)] = self.pin
        self._nodes.append(node)
        self._names.append(name)
        if isinstance(node, Sum):
            self._weights.append(self._weigh(list(node.terms)))
        else:
            self._weights.append((0, 1) if isinstance(node, Product) else (1, 0))
        return len(self._nodes) - 1

    def reduce(self, operand: int) -> int:
        if not isinstance(self._nodes[operand], Sum | Product):
            return operand
        if operand not in self._reductions:
            self._reductions[operand] = self.add(Reduce(operand), self._names[operand] + "%")
        return self._reductions[operand]

    def sum(self, terms: list[tuple[int, int]], name: str) -> int:
        kept: list[tuple[int, int]] = []
        for position, (coefficient, term) in enumerate(terms):
            part = f"{name}~{position}"
            scaled = self._lighten(coefficient, term, part)
            if kept and not self._fits([*kept, scaled]):
                kept = [(1, self.reduce(self._plain_sum(kept, part)))]
            if not self._fits([*kept, scaled]):
                scaled = (1, self.reduce(self._plain_sum([scaled], part)))
            kept.append(scaled)
        return self._plain_sum(kept, name)

    def _lighten(self, coefficient: int, term: int, name: str) -> tuple[int, int]:
        if not self._fits([(coefficient, term)]):
            term = self.reduce(term)
        if self._fits([(coefficient, term)]):
            return coefficient, term
        base = self._max_narrow_weight // 2
        high, low = divmod(abs(coefficient), base)
        sign = 1 if coefficient > 0 else -1
        upper = self.reduce(self.sum([(high, term)], name))
        return 1, self.sum([(sign * base, upper), *([(sign * low, term)] if low else [])], name)

    def _plain_sum(self, terms: list[tuple[int, int]], name: str) -> int:
        return terms[0][1] if len(terms) == 1 and terms[0][0] == 1 else self.add(Sum(tuple(terms)), name)

    def _weigh(self, terms: list[tuple[int, int]]) -> tuple[int, int]:
        narrow = wide = 0
        for coefficient, term in terms:
            narrow += abs(coefficient) * self._weights[term][0]
            wide += abs(coefficient) * self._weights[term][1]
        return narrow, wide

    def _fits(self, terms: list[tuple[int, int]]) -> bool:
        narrow, wide = self._weigh(terms)
        return narrow <= self._max_narrow_weight and narrow + wide <= MAX_WEIGHT
